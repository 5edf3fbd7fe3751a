//! OpenID Connect's authorization code flow, with PKCE. The provider is looked up at each sign-in, so a rotated key
//! needs no restart.

use super::Role;
use crate::destination::read_at_most;
use crate::problem::Code;
use crate::{Problem, Result, words};
use base64::prelude::*;
use futures::future::BoxFuture;
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreProviderMetadata};
use openidconnect::{
    AdditionalClaims, AsyncHttpClient, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, Scope, TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_REPLY_BYTES: usize = 1024 * 1024;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

pub struct IdentityProvider {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: String,
    /// Besides `openid`, `email` and `profile`.
    pub scopes: Vec<String>,
    pub name_claim: String,
    pub groups_claim: String,
    pub groups: Vec<(Role, Vec<String>)>,
    pub http: reqwest::Client,
}

/// What the browser keeps while it is at the provider, so that any instance can finish the sign-in.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    state: String,
    nonce: String,
    verifier: String,
}

pub struct Identity {
    pub subject: String,
    pub name: String,
    /// The name is an email address that the provider has checked.
    pub is_verified: bool,
    pub roles: Vec<Role>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Claims(Map<String, Value>);

impl AdditionalClaims for Claims {}

impl IdentityProvider {
    /// Gives where to send the browser.
    pub async fn begin(&self, callback: &str) -> Result<(String, Pending)> {
        let (client, (challenge, verifier)) = (self.client(callback).await?, PkceCodeChallenge::new_random_sha256());
        let scopes = ["email", "profile"].map(str::to_owned).into_iter().chain(self.scopes.clone());
        let (url, state, nonce) = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(scopes.map(Scope::new))
            .set_pkce_challenge(challenge)
            .url();
        let (state, nonce, verifier) = (state.into_secret(), nonce.secret().clone(), verifier.into_secret());
        Ok((url.into(), Pending { state, nonce, verifier }))
    }

    pub async fn finish(&self, callback: &str, pending: Pending, state: &str, code: String) -> Result<Identity> {
        if pending.state != state {
            return Err(refused("This is not the sign-in that this browser began. Try again.".to_owned()));
        }
        let client = self.client(callback).await?;
        let exchange = client.exchange_code(AuthorizationCode::new(code)).map_err(fault)?;
        let exchange = exchange.set_pkce_verifier(PkceCodeVerifier::new(pending.verifier));
        let tokens = exchange.request_async(self).await.map_err(fault)?;
        let token = tokens.id_token().ok_or_else(|| refused("The identity provider gave no ID token.".to_owned()))?;
        let checked = token.claims(&client.id_token_verifier(), &Nonce::new(pending.nonce)).map_err(fault)?;
        let (subject, mut claims) = (checked.subject().clone(), payload(&token.to_string()).unwrap_or_default());

        // Some providers tell names and groups only when asked.
        let is_whole = claims.contains_key(&self.name_claim) && claims.contains_key(&self.groups_claim);
        if !is_whole && let Ok(question) = client.user_info(tokens.access_token().clone(), Some(subject.clone())) {
            let told: UserInfoClaims<Claims, CoreGenderClaim> = question.request_async(self).await.map_err(fault)?;
            if let Ok(Value::Object(told)) = serde_json::to_value(told) {
                claims = told.into_iter().chain(claims).collect();
            }
        }
        self.identity(subject.to_string(), &claims)
    }

    fn identity(&self, subject: String, claims: &Map<String, Value>) -> Result<Identity> {
        let name = claims.get(&self.name_claim).and_then(Value::as_str).ok_or_else(|| {
            refused(format!("The identity provider did not tell your “{}”, which is your name here.", self.name_claim))
        })?;
        let verified = claims.get("email_verified").filter(|_| claims.get("email").is_some_and(|email| email == name));
        let is_verified = verified.map(|told| *told == true || told == "true");
        if is_verified == Some(false) {
            return Err(refused("The identity provider has not verified your email address.".to_owned()));
        }
        let told = claims.get(&self.groups_claim);
        let own = told.map_or(&[][..], |told| told.as_array().map_or(std::slice::from_ref(told), Vec::as_slice));
        let is_held = |role: &Role| {
            self.groups
                .iter()
                .any(|(given, groups)| given == role && groups.iter().any(|group| own.iter().any(|own| own == group)))
        };
        let roles = Role::ALL.iter().copied().filter(is_held).collect();
        Ok(Identity { subject, name: name.trim().to_owned(), is_verified: is_verified == Some(true), roles })
    }

    async fn client(&self, callback: &str) -> Result<Client> {
        let issuer = IssuerUrl::new(self.issuer.clone()).map_err(fault)?;
        let provider = CoreProviderMetadata::discover_async(issuer, self).await.map_err(fault)?;
        let (id, secret) = (ClientId::new(self.client_id.clone()), ClientSecret::new(self.client_secret.clone()));
        let callback = RedirectUrl::new(callback.to_owned()).map_err(fault)?;
        Ok(CoreClient::from_provider_metadata(provider, id, Some(secret)).set_redirect_uri(callback))
    }
}

impl<'c> AsyncHttpClient<'c> for IdentityProvider {
    type Error = reqwest::Error;
    type Future = BoxFuture<'c, reqwest::Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(request)?;
            *request.timeout_mut() = Some(TIMEOUT);
            let mut reply = self.http.execute(request).await?;
            let mut response = HttpResponse::new(read_at_most(&mut reply, MOST_REPLY_BYTES).await?);
            (*response.status_mut(), *response.headers_mut()) = (reply.status(), reply.headers().clone());
            Ok(response)
        })
    }
}

/// Of a token that has been checked. The library keeps only the claims that it knows.
fn payload(token: &str) -> Option<Map<String, Value>> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

pub fn refused(why: String) -> Problem {
    Problem::new(Code::Unauthenticated, why)
}

fn fault(error: impl std::error::Error + 'static) -> Problem {
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let cause = words::shortened(&Vec::from_iter(chain.map(ToString::to_string)).join(": "), 500);
    tracing::warn!(cause, "single sign-on failed");
    refused("Single sign-on did not work. Try again, or ask an admin: the desk's log has the cause.".to_owned())
}
