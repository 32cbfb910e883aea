"""How to reach Kafka, and how the loop paces itself."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, FilePath, HttpUrl, SecretStr, field_validator, model_validator
from pydantic_settings import NoDecode

# The topic settings that a worker can be told to leave as they are, although they could lose data.
Risk = Literal[
    "retention.ms",
    "retention.bytes",
    "replication.factor",
    "min.insync.replicas",
    "unclean.leader.election.enable",
    "message.timestamp.type",
]
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def _split_list(given: object) -> object:
    """A variable gives a list as `a,b`."""
    return [word.strip() for word in given.split(",") if word.strip()] if isinstance(given, str) else given


def _split_pairs(given: object) -> object:
    """A variable gives a table as `a=1,b=2`."""
    if not isinstance(given, str):
        return given
    pairs = [pair.partition("=") for pair in given.split(",") if pair.strip()]
    if not all(mark for _, mark, _ in pairs):
        raise ValueError("write it as name=value,name=value")
    return {name.strip(): value.strip() for name, _, value in pairs}


class KafkaOptions(BaseModel):
    broker: str = Field("localhost:9092", description="Bootstrap servers, separated by commas")
    prefix: str = Field("fadecast.", pattern=r"^[A-Za-z0-9._-]{1,200}$", description="Starts every topic's name")
    partitions: int | None = Field(None, ge=1, description="Of a new readings topic; 6 unless it exists already")
    replication: int | None = Field(None, ge=1, description="Of new topics; 3, or as many as there are brokers")
    compression: Literal["zstd", "lz4", "snappy", "gzip", "none"] = Field("zstd", description="Of all that is written")
    accept_risks: Annotated[frozenset[Risk], NoDecode, BeforeValidator(_split_list)] = frozenset()

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = Field(
        None, description="SASL_SSL when there is a way to sign in, SSL when a certificate is, else PLAINTEXT"
    )
    ssl_ca_file: FilePath | None = None
    ssl_cert_file: FilePath | None = None
    ssl_key_file: FilePath | None = None
    ssl_key_password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    oauth_token_url: HttpUrl | None = Field(None, description="Sign in with OAUTHBEARER, by client credentials")
    oauth_client_id: str | None = None
    oauth_client_secret: SecretStr | None = None
    oauth_scope: str | None = None
    oauth_audience: str | None = None
    oauth_extensions: Annotated[dict[str, str], NoDecode, BeforeValidator(_split_pairs)] = {}
    oauth_ca_file: FilePath | None = Field(None, description="Certificates to trust for the token server")
    aws_region: str | None = Field(None, pattern=r"^[a-z0-9-]+$", description="Sign in to Amazon MSK with IAM")

    schema_registry_url: str | None = Field(
        None, pattern=r"^https?://[^@\s]+$", description="For Avro, Protobuf and JSON Schema. Commas separate several"
    )
    schema_registry_username: str | None = None
    schema_registry_password: SecretStr | None = None
    schema_registry_ca_file: FilePath | None = None
    schema_registry_cert_file: FilePath | None = None
    schema_registry_key_file: FilePath | None = None

    session_seconds: float = Field(30, gt=0, description="A worker silent for this long loses its partitions")
    fetch_wait_ms: int = Field(5000, ge=1, le=20_000, description="How long the broker may hold a fetch with no data")
    checkpoint_seconds: float = Field(3600, gt=0, description="The oldest that a changed partition's checkpoint gets")
    tick_seconds: float = Field(60, ge=0, description="Between clock ticks; 0 takes ticks from the input topics alone")

    @field_validator("oauth_token_url")
    @classmethod
    def _keeps_the_secret(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and url.scheme == "http" and url.host not in LOOPBACK:
            raise ValueError("it must be https, or the client's secret would go unencrypted")
        if url and (url.username or url.password):
            raise ValueError("give the credentials as oauth_client_id and oauth_client_secret")
        return url

    @model_validator(mode="after")
    def _credentials_are_whole(self) -> Self:
        password = (self.sasl_username, self.sasl_password)
        oauth = (self.oauth_token_url, self.oauth_client_id, self.oauth_client_secret)
        if sum(map(bool, (any(password), any(oauth), self.aws_region))) > 1:
            raise ValueError("sign in one way: with sasl_username, with oauth_token_url or with aws_region")
        if any(oauth) and not all(oauth):
            raise ValueError("OAuth needs oauth_token_url, oauth_client_id and oauth_client_secret")
        if self.uses_tokens:
            if self.sasl_mechanism.startswith("SCRAM") or not self.protocol.startswith("SASL"):
                raise ValueError("a token needs the mechanism OAUTHBEARER and a SASL security_protocol: leave both out")
        elif self.sasl_mechanism == "OAUTHBEARER":
            raise ValueError("OAUTHBEARER needs oauth_token_url, or aws_region for Amazon MSK")
        elif self.protocol.startswith("SASL") != all(password):
            raise ValueError("SASL needs sasl_username, sasl_password and a SASL security_protocol, all three or none")
        return self

    @property
    def uses_tokens(self) -> bool:
        return bool(self.oauth_token_url or self.aws_region)

    @property
    def mechanism(self) -> str:
        return "OAUTHBEARER" if self.uses_tokens else self.sasl_mechanism

    @property
    def protocol(self) -> str:
        if self.security_protocol:
            return self.security_protocol
        if self.sasl_username or self.sasl_password or self.uses_tokens:
            return "SASL_SSL"
        return "SSL" if self.ssl_ca_file or self.ssl_cert_file else "PLAINTEXT"

    def topic(self, kind: str) -> str:
        return self.prefix + kind
