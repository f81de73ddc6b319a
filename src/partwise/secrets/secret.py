"""`Secret`, which names a credential without holding it."""

import re
from dataclasses import dataclass
from pathlib import Path

from partwise.errors import InvalidValue, PartwiseError
from partwise.secrets.known import known_secrets

NAME = r"\w[\w.-]*(?:/\w[\w.-]*)*"


class MissingSecret(PartwiseError):
    """A secret, or a variable that the definitions refer to, has no value in this process."""


@dataclass(frozen=True)
class Secret:
    """Names a credential: an environment variable, or else a file in the folder `PARTWISE_SECRETS`."""

    name: str

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(NAME, self.name)):
            # What was given is not shown, since it may be the value.
            raise InvalidValue(
                "Secret takes the name of a variable or of a file, such as Secret('warehouse'), and not the value. "
                "A name has only letters, digits and _ . - /"
            )

    def get(self) -> str:
        """Read the value as it is now. It is masked from then on."""
        environment = known_secrets.environment()
        value = environment.get(self.name)
        if value is None:
            value = self._from_file(environment.get("PARTWISE_SECRETS"))
        known_secrets.note_read(self.name, value)
        return value

    def _from_file(self, folder: str | None) -> str:
        if not folder:
            raise MissingSecret(
                f"The secret {self.name!r} is not set. Set the variable of that name, or put a file of that name in "
                "a folder and set PARTWISE_SECRETS to the folder."
            )
        file = Path(folder, self.name)
        try:
            return file.read_bytes().decode().rstrip("\r\n")
        except OSError as error:
            raise MissingSecret(
                f"The secret {self.name!r} is no variable, and {file} cannot be read: {error.strerror}. "
                "Set the variable, or mount the file."
            ) from None
        except UnicodeDecodeError:
            raise MissingSecret(f"The secret in {file} is not UTF-8 text. Store it encoded, as in base64.") from None

    def __str__(self) -> str:
        """Return the reference, so that a secret can be written into a longer text such as a URL."""
        return f"${{secret:{self.name}}}"

    def __repr__(self) -> str:
        return f"Secret({self.name!r})"
