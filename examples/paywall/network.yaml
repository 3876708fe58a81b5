# yaml-language-server: $schema=../../docs/scenario.schema.json
version: 1
name: paywall

nodes: [reader, router, { name: shop, ports: true }]
channels:
  - { from: reader, to: router, capacity: 100000 }
  - { from: router, to: shop, capacity: 100000 }
