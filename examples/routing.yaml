# yaml-language-server: $schema=../docs/scenario.schema.json
version: 1
name: Routing follows fees, then funds

nodes: [alice, cheap, dear, shop]
channels:
  - { from: alice, to: cheap, capacity: 500000 }
  - { from: alice, to: dear, capacity: 500000 }
  - { from: cheap, to: shop, capacity: 100000, feeRatePpm: 100 }
  - { from: dear, to: shop, capacity: 300000, feeRatePpm: 5000 }

steps:
  - name: A small payment takes the cheap route
    call: send_keysend
    with: { fromNode: alice, toNode: shop, amount: 10000 }
    expect: { route.0.0.node: cheap, feeMsat: 2000 }

  - call: create_invoice
    with: { nodeName: shop, amount: 350000 }
    as: bill

  - name: A large one is split over both
    call: pay_invoice
    with: { fromNode: alice, invoice: "${bill.invoice}" }
    expect: { route: { length: 2 } }

  - name: One too large says where it is stuck
    call: send_keysend
    with: { fromNode: alice, toNode: shop, amount: 100000 }
    error: INVALID_STATE
    expect:
      details.reason: not_enough_outbound
      details.channels.0.toNode: shop
