# Starts the `hawser` on the PATH. Smithery also takes a release's MCPB bundle.
startCommand:
  type: stdio
  commandFunction: |-
    (config) => ({ command: "hawser", args: ["serve"], env: config })
  exampleConfig: {}
  configSchema:
    type: object
    additionalProperties: false
    properties:
      # The rest is written by `cargo xtask dist --refresh`.
      HAWSER_HOME:
        type: string
        description: "Folder for state and config.toml [default: ~/.hawser]"
      HAWSER_APPROVAL:
        type: string
        description: "Where a mainnet deal is approved: ask, outside or off [default: ask]"
      HAWSER_CA_FILE:
        type: string
        description: "PEM file of roots to trust besides the system's"
      HASHLOCK_API_KEY:
        type: string
        format: password
        description: "Key for Hashlock's REST API. A test key uses the sandbox"
      HASHLOCK_ACCESS_TOKEN:
        type: string
        format: password
        description: "Token for Hashlock's older GraphQL API"
      HULY_URL:
        type: string
        description: "The address at which Huly opens in a browser"
      HULY_TOKEN:
        type: string
        format: password
        description: "A Huly account or workspace token. It wins over any other login"
      HULY_EMAIL:
        type: string
        description: "The Huly account's email address"
      HULY_PASSWORD:
        type: string
        format: password
        description: "The Huly account's password"
      HULY_WORKSPACE:
        type: string
        description: "Hides every Huly workspace but this one"
