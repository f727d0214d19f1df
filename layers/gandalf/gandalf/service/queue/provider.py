"""Finding the model's provider and key."""

import json
import os
from contextlib import suppress

from botocore.exceptions import ClientError

from gandalf.llm.provider import Provider
from gandalf.service.aws.service import Service
from gandalf.service.telemetry import logger


def find_provider(service: Service) -> Provider | None:
    """The key is read for each audit, so a new one applies at once. Without it the checks run, and nothing passes."""
    if not (secret := service.config.model_secret):
        return Provider.from_environment(os.environ)
    try:
        text = service.secrets.get_secret_value(SecretId=secret).get("SecretString", "")
    except ClientError:
        logger().exception("The secret that AnthropicKeySecret names cannot be read")
        return None
    return Provider.from_environment({**os.environ, "ANTHROPIC_API_KEY": _key_in(text)})


def _key_in(text: str) -> str:
    """The AWS console saves a secret as a JSON object, unless it is told otherwise."""
    with suppress(ValueError, AttributeError):
        (key,) = json.loads(text).values()
        return str(key)
    return text
