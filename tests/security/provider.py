"""An OpenID provider on loopback that can be told to misbehave. It insists on PKCE and on the client's secret."""

import base64
import hashlib
import json
import secrets
import threading
import time
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, SECRET = "filmroom", "the-clients-secret"


def new_key(kid="1"):
    return ECKey.generate_key("P-256", {"kid": kid})


def unpadded(content):
    return base64.urlsafe_b64encode(content).rstrip(b"=").decode()


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://localhost:{self.server_port}"  # another site than Filmroom's 127.0.0.1
        self.key, self.codes = new_key(), {}
        self.claims, self.userinfo, self.metadata, self.answers = (
            {"sub": "s-1", "preferred_username": "ada"},
            {},
            {},
            {},
        )
        self.sign = lambda claims: jwt.encode({"alg": "ES256", "kid": self.key.kid}, claims, self.key)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def environment(self, **more):
        named = {"ISSUER": self.url, "CLIENT_ID": CLIENT_ID, "CLIENT_SECRET": SECRET} | more
        return {f"FILMROOM_OIDC_{name}": value for name, value in named.items()}

    def consent(self, address):
        """Where the browser goes once its user has agreed."""
        asked, code = dict(parse_qsl(urlsplit(address).query)), secrets.token_hex(8)
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        self.codes[code] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def discovery(self):
        paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "userinfo_endpoint": "userinfo"}
        endpoints = {name: f"{self.url}/{path}" for name, path in (paths | {"jwks_uri": "keys"}).items()}
        algorithms = {"id_token_signing_alg_values_supported": ["ES256", "HS256", "none"]}
        return {"issuer": self.url} | algorithms | endpoints | self.metadata

    def token(self, form, authorization):
        if "token_endpoint_auth_methods_supported" in self.metadata:
            is_client = form.get("client_secret") == SECRET
        else:
            is_client = authorization == f"Basic {base64.b64encode(f'{CLIENT_ID}:{SECRET}'.encode()).decode()}"
        if not is_client:
            return 401, {"error": "invalid_client"}
        asked = self.codes.pop(form.get("code"), {})
        challenge = unpadded(hashlib.sha256(form["code_verifier"].encode()).digest())
        if (asked.get("code_challenge"), asked.get("redirect_uri")) != (challenge, form["redirect_uri"]):
            return 400, {"error": "invalid_grant"}
        now = int(time.time())
        usual = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 300, "nonce": asked["nonce"]}
        claims = {name: value for name, value in (usual | self.claims).items() if value is not None}
        return 200, {"access_token": "opaque", "token_type": "Bearer", "id_token": self.sign(claims)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, path = self.server, urlsplit(self.path).path
        if path == "/authorize":
            return self.answer(200, f'<a href="{escape(provider.consent(self.path))}">Allow</a>')
        documents = {
            "/.well-known/openid-configuration": provider.discovery(),
            "/keys": {"keys": [provider.key.as_dict(private=False)]},
            "/userinfo": {"sub": provider.claims["sub"]} | provider.userinfo,
        }
        return self.answer(*provider.answers.get(path, (200, documents.get(path))))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.answer(*self.server.answers.get("/token") or self.server.token(form, self.headers["Authorization"]))

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass
