"""The MCP server: three sets of tools over the store, on stdio or HTTP."""
