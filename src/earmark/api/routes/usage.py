from earmark.api.access import tenant_router

router = tenant_router("usage")
