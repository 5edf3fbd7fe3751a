name: sagadesk

services:
  desk:
    build: ..
    command: [serve, --config, /etc/sagadesk/sagadesk.toml]
    environment:
      DATABASE_URL: postgres://sagadesk@postgres/sagadesk
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["./sagadesk.toml:/etc/sagadesk/sagadesk.toml:ro"]
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      postgres: { condition: service_healthy }
    stop_grace_period: 40s
    restart: unless-stopped

  postgres:
    # No newer than the one in the desk's image, whose pg_dump makes the backups.
    image: postgres:17
    environment:
      POSTGRES_USER: sagadesk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sagadesk]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
