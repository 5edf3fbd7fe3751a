FROM rust:1.100-slim-trixie AS build
WORKDIR /source
COPY . .
RUN scripts/install --root /built

FROM debian:trixie-slim
# Postgres is for `backup`, `restore` and the demo.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libssl3t64 postgresql \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/sagadesk sagadesk
COPY --from=build /built/bin/sagadesk /usr/bin/
USER 10001
WORKDIR /var/lib/sagadesk
VOLUME /var/lib/sagadesk
ENV SAGADESK_LISTEN=0.0.0.0:3000
EXPOSE 3000
ENTRYPOINT ["sagadesk"]
CMD ["serve"]
