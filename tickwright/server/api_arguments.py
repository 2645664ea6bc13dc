"""The base of the models that check the admin API's queries and request bodies."""

from pydantic import BaseModel, ConfigDict


class Arguments(BaseModel):
    """The arguments of one admin request. An argument that is not declared is refused.

    A model leaves to the stores whatever they check for every caller, such as a key's length.
    """

    model_config = ConfigDict(extra="forbid")
