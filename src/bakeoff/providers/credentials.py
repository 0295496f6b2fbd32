"""Company credentials, which each cloud's own library finds, renews and signs requests with.

The libraries block on files and on the network, so callers use these classes from a thread.
"""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

from bakeoff.support import privacy

Cloud = Literal["aws", "google", "azure"]
"""A cloud, and the name of the extra that installs its library."""


class CloudCredentials(ABC):
    """One cloud's default credentials. Its methods raise whatever its library does."""

    libraries: tuple[str, ...]
    remedy: str

    @abstractmethod
    def headers(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> dict[str, str]:
        """Return `headers` with those that authorise this one request."""


class AwsCredentials(CloudCredentials):
    """AWS's chain of variables, profiles, single sign-on and roles, with SigV4 signing."""

    libraries = ("botocore",)
    remedy = "Set AWS_PROFILE, or run `aws sso login`."

    @cached_property
    def _credentials(self) -> Any:
        from botocore.exceptions import NoCredentialsError
        from botocore.session import Session

        if (credentials := Session().get_credentials()) is None:
            raise NoCredentialsError
        return credentials

    @cached_property
    def _region(self) -> str:
        if not (region := aws_region()):
            raise LookupError("AWS_REGION is not set")
        return region

    def headers(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from yarl import URL

        keys = self._credentials.get_frozen_credentials()
        privacy.remember(keys.secret_key)
        privacy.remember(keys.token or "")
        # The signature covers the path as it is sent, and aiohttp respells it as yarl does.
        request = AWSRequest(method, str(URL(url)), data=body, headers=dict(headers))
        SigV4Auth(keys, "bedrock", self._region).add_auth(request)
        return dict(request.headers)


class GoogleCredentials(CloudCredentials):
    """Google's application default credentials."""

    libraries = ("google.auth", "requests")
    remedy = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."

    def __init__(self) -> None:
        self._renewing = threading.Lock()

    @cached_property
    def _credentials(self) -> Any:
        from google.auth import default

        return default(scopes=["https://www.googleapis.com/auth/cloud-platform"])[0]

    def headers(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> dict[str, str]:
        from google.auth.transport.requests import Request

        signed = dict(headers)
        with self._renewing:  # Otherwise every call in flight would fetch a token of its own.
            if not self._credentials.valid:
                self._credentials.refresh(Request())
            self._credentials.apply(signed)
        privacy.remember_named_keys(signed)
        return signed


class EntraCredentials(CloudCredentials):
    """Microsoft Entra's default credentials: a service principal, a managed identity or a login."""

    libraries = ("azure.identity",)
    remedy = "Run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET."

    def __init__(self) -> None:
        self._renewing = threading.Lock()

    @cached_property
    def _token(self) -> Any:
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider

        scope = "https://cognitiveservices.azure.com/.default"
        return get_bearer_token_provider(DefaultAzureCredential(), scope)

    def headers(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> dict[str, str]:
        with self._renewing:
            privacy.remember(token := self._token())
        return {**headers, "authorization": f"Bearer {token}"}


CLOUDS: dict[Cloud, type[CloudCredentials]] = {
    "aws": AwsCredentials,
    "google": GoogleCredentials,
    "azure": EntraCredentials,
}


def aws_region() -> str | None:
    """Return the region from AWS's variables or, with the `aws` extra, from the profile."""
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        if region := os.environ.get(name, "").strip():
            return region
    try:
        from botocore.exceptions import BotoCoreError
        from botocore.session import Session
    except ImportError:
        return None
    try:
        in_profile: str | None = Session().get_config_variable("region")
    except BotoCoreError:  # A missing profile is reported when its credentials are looked for.
        return None
    return in_profile
