"""Finds which of many short texts contain a word, without reading them all."""

from collections.abc import Iterable
from typing import Generic, TypeVar

T = TypeVar("T")

_FEW = 500


class TextIndex(Generic[T]):
    """A trigram index of the texts' tokens, which are what white space separates.

    A change to a text costs only as much as the tokens that it adds and removes.
    """

    def __init__(self) -> None:
        self.texts: dict[T, str] = {}
        self._keys_of_token: dict[str, set[T]] = {}
        self._tokens_of_trigram: dict[str, set[str]] = {}

    def put(self, key: T, text: str) -> None:
        """Add or replace a key's text."""
        earlier = self.texts.get(key, "")
        if text == earlier:
            return
        self.texts[key] = text
        before, after = set(earlier.split()), set(text.split())
        for token in before - after:
            self._remove_token(token, key)
        for token in after - before:
            self._add_token(token, key)

    def remove(self, key: T) -> None:
        """Forget a key's text."""
        for token in set(self.texts.pop(key, "").split()):
            self._remove_token(token, key)

    def few_with(self, word: str) -> set[T] | None:
        """The keys whose text has this word in it, or None if it is too short or too common."""
        if len(word) < 3:
            return None
        by_trigram = [self._tokens_of_trigram.get(each, set()) for each in _trigrams(word)]
        tokens = min(by_trigram, key=len)
        if len(tokens) > _FEW:
            return None
        by_token = [self._keys_of_token[each] for each in tokens if word in each]
        if sum(map(len, by_token)) > _FEW:
            return None
        return set().union(*by_token)

    def _add_token(self, token: str, key: T) -> None:
        if token not in self._keys_of_token:
            self._keys_of_token[token] = set()
            for trigram in _trigrams(token):
                self._tokens_of_trigram.setdefault(trigram, set()).add(token)
        self._keys_of_token[token].add(key)

    def _remove_token(self, token: str, key: T) -> None:
        self._keys_of_token[token].remove(key)
        if self._keys_of_token[token]:
            return
        del self._keys_of_token[token]
        for trigram in _trigrams(token):
            self._tokens_of_trigram[trigram].remove(token)
            if not self._tokens_of_trigram[trigram]:
                del self._tokens_of_trigram[trigram]


def _trigrams(text: str) -> Iterable[str]:
    return {text[start : start + 3] for start in range(len(text) - 2)}
