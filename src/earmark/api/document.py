"""OpenAPI schemas for the bodies that routes parse themselves, which FastAPI cannot infer."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from earmark.api.problems import Problem, documented
from earmark.exports import MEDIA_TYPES

BINARY = {"type": "string", "format": "binary"}
_TEXT_TYPES = [kind.partition(";")[0] for format, kind in MEDIA_TYPES.items() if format != "json"]


def also_as_text(*more: str) -> dict[int | str, dict[str, Any]]:
    """Document that a response may be a transcript in a text format, or of these media types."""
    return {200: {"content": {t: {"schema": {"type": "string"}} for t in (*_TEXT_TYPES, *more)}}}


def request_body(**schemas: dict[str, Any]) -> dict[str, Any]:
    """Build a route's `openapi_extra` from the schemas of its `form`, `json` and `raw` bodies."""
    media_types = {
        "form": "multipart/form-data",
        "json": "application/json",
        "raw": "application/octet-stream",
    }
    content = {media_types[kind]: {"schema": schema} for kind, schema in schemas.items()}
    return {"requestBody": {"required": True, "content": content}}


def json_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(definitions[node["$ref"].rpartition("/")[2]])
        return {key: inlined(value) for key, value in node.items()}

    result: dict[str, Any] = inlined(schema)
    return result


def form_schema(model: type[BaseModel], file: dict[str, Any] = BINARY) -> dict[str, Any]:
    """Describe a form without nulls. Empty examples keep the API page from sending "string"."""
    schema = json_schema(model)
    fields = {"file": file}
    for name, field in schema.get("properties", {}).items():
        kind, *_ = field.pop("anyOf", [{}])
        field = {key: value for key, value in (kind | field).items() if value is not None}
        fields[name] = field | {"examples": [""]}
    return schema | {"properties": fields, "required": ["file", *schema.get("required", ())]}


def complete_document(api: FastAPI) -> None:
    """Add the error responses on each call, since FastAPI may have rebuilt the document."""
    plain = api.openapi
    api.openapi = lambda: _completed(plain())  # type: ignore[method-assign]


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    # Any body may be malformed, stall or be too large, whatever its route does with it.
    refusals = {str(status): answer for status, answer in documented(400, 408, 413).items()}
    for operations in document["paths"].values():
        for operation in operations.values():
            if "requestBody" in operation:
                operation["responses"] = dict(sorted((refusals | operation["responses"]).items()))
    return document
