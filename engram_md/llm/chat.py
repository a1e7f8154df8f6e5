"""Asks a chat model for JSON of a known shape. Whatever goes wrong, the answer is None."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from engram_md.errors import ModelError
from engram_md.llm.endpoint import Endpoint, RefusedError, Spend, parsed
from engram_md.llm.prompts import Prompt, conforms
from engram_md.memory.text import printable
from engram_md.repo.settings import Settings


class Model:
    """For one command. Once the server has failed, it is not asked again, so that a batch waits
    for one timeout and not for hundreds."""

    def __init__(self, settings: Settings, warn: Callable[[str], None], spend: Spend) -> None:
        self.answered = 0
        """How many replies could be used."""
        self.failed = 0
        self._endpoint = Endpoint(
            "llm", settings.llm_url, settings.llm_key, settings.llm_timeout, spend
        )
        self._settings = settings
        self._warn = warn
        self._takes_schema = True
        self._is_down = False

    def ask(self, prompt: Prompt, **data: object) -> dict[str, Any] | None:
        """Secrets are taken out of `data` and of the reply."""
        if self._is_down:
            return None
        try:
            reply = _content(self._post(prompt, json.dumps(self._clean(data), ensure_ascii=False)))
            if not conforms(reply, prompt.schema):
                raise RefusedError("its reply is not the JSON that was asked for")
        except ModelError as error:
            self._is_down = not isinstance(error, RefusedError)
            self.failed += 1
            self._endpoint.spend({"llm_failures": 1})
            self._warn(f"going on without the language model: {error}")
            return None
        self.answered += 1
        return {name: self._clean(reply[name]) for name in prompt.schema["properties"]}

    def _post(self, prompt: Prompt, data: str) -> Any:
        body: dict[str, object] = {
            "messages": [
                {"role": "system", "content": prompt.instructions},
                {"role": "user", "content": data},
            ],
            "temperature": 0,
        }
        body |= {"model": self._settings.llm_model} if self._settings.llm_model else {}
        if self._takes_schema:
            schema = {"name": prompt.name, "strict": True, "schema": prompt.schema}
            strict = {
                "response_format": {"type": "json_schema", "json_schema": schema},
                "max_tokens": self._settings.llm_max_tokens,
            }
            try:
                return self._endpoint.post("/chat/completions", body | strict)
            except RefusedError:  # Some servers know no schemas, and some models no `max_tokens`.
                self._takes_schema = False
        plain = {"response_format": {"type": "json_object"}}
        return self._endpoint.post("/chat/completions", body | plain)

    def _clean(self, value: object, depth: int = 4) -> Any:
        """Nothing that is sent or asked for nests deeper than `depth`."""
        if isinstance(value, str):
            return printable(self._endpoint.without_secrets(value.replace("\r\n", "\n")))
        if isinstance(value, Mapping):
            return {key: self._clean(item, depth - 1) for key, item in value.items() if depth}
        if isinstance(value, list):
            return [self._clean(item, depth - 1) for item in value if depth]
        return value


def _content(reply: Any) -> Any:
    """The JSON in a completion, which may follow the model's thoughts or sit in a code fence."""
    try:
        choice = reply["choices"][0]
        text = choice["message"]["content"].strip()
        is_cut = choice.get("finish_reason") == "length"
    except (TypeError, LookupError, AttributeError):
        raise RefusedError("its reply has no content") from None
    if is_cut:
        raise RefusedError("its reply was cut off; raise llm_max_tokens")
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    return parsed(re.sub(r"\A```(?:json)?|```\Z", "", text))
