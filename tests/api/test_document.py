import json
import os
import re
from pathlib import Path

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.service import belongings

DOCUMENT = Path(__file__).parents[2] / "docs" / "openapi.json"
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]


def test_published_document_is_the_one_that_is_served(api):
    served = api.client().get("/openapi.json").json()
    if os.environ.get("UPDATE_OPENAPI"):
        DOCUMENT.write_text(json.dumps(served, indent=2) + "\n")
    assert json.loads(DOCUMENT.read_text()) == served, "Run this test with UPDATE_OPENAPI=1."
    schemathesis.openapi.from_dict(served).validate()
    assert "Problem" in served["components"]["schemas"]
    assert "HTTPValidationError" not in served["components"]["schemas"]


def test_page_loads_nothing_from_other_hosts(api):
    client = api.client()
    page = client.get("/docs").text
    assert "//" not in page
    assert '"validatorUrl": null' in page  # Else the page shows a badge from swagger.io.
    parts = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(parts) == 3
    for part in parts:
        answer = client.get(part)
        assert answer.status_code == 200
        if part.endswith(".css"):
            assert not re.search(r"@import|url\(['\"]?(https?:)?//", answer.text)


@pytest.mark.slow
def test_generated_requests_get_no_5xx_and_only_documented_answers(api):
    """There is no worker and no webhook dispatcher here, so the server connects nowhere."""
    client = api.client()
    owned = belongings(api, client) | {"callback": "acme"}
    document = client.get("/openapi.json").json()
    # Schemathesis cannot negate a recursive schema, so generated rules nest one level only.
    for key in ("all", "any", "not"):
        del document["components"]["schemas"]["Condition"]["properties"][key]
    schema = schemathesis.openapi.from_dict(document)
    operations = [result.ok() for result in schema.get_all_operations()]
    # It would contact whatever issuer had been generated.
    operations = [each for each in operations if each.path != "/v1/sso/start"]
    keys = {False: api.key(), True: api.key(None)}

    def fuzz(operation, mode):
        key = keys["operator" in operation.tags]
        real = {name: owned[kind] for kind, name in re.findall(r"(\w+)/\{(\w+)\}", operation.path)}
        has_body = "requestBody" in operation.definition.raw

        @settings(
            max_examples=int(os.environ.get("FUZZ_EXAMPLES", 15 if has_body else 5)),
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(
            operation.as_strategy(mode, headers={"Authorization": f"Bearer {key}"}), st.booleans()
        )
        def run(case, made_up_ids):
            # Made-up ids end at a 404, before most of the code.
            if not made_up_ids:
                case.path_parameters = real
                if isinstance(case.body, dict) and "recording" in case.body:
                    case.body["recording"] = owned["recordings"]
            case.call_and_validate(api.url, session, checks=CHECKS, allow_redirects=False)

        print(operation.label, mode)  # The last line names the one that failed.
        run()

    # What may delete the tenant's things, or suspend the tenant, goes last.
    operations.sort(key=lambda each: ("operator" in each.tags, each.method == "delete"))
    with requests.Session() as session:
        session.trust_env = False
        for operation in operations:
            fuzz(operation, GenerationMode.POSITIVE)
            if operation.query or operation.body:
                fuzz(operation, GenerationMode.NEGATIVE)
    assert api.store.audit.breaches() == []
