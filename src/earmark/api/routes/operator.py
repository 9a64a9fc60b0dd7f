from earmark.api.access import operator_router

router = operator_router("operator")
