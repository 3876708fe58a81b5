# yaml-language-server: $schema=../docs/scenario.schema.json
version: 1
name: A stuck payment times out on chain

nodes: [alice, bob, carol]
channels:
  - { from: alice, to: bob, capacity: 200000 }
  - { from: bob, to: carol, capacity: 200000 }

steps:
  - call: create_invoice
    with: { nodeName: carol, amount: 50000, hold: true }
    as: bill

  - name: carol holds the payment
    call: pay_invoice
    with: { fromNode: alice, invoice: "${bill.invoice}" }
    expect: { status: pending, preimage: null }

  - name: She goes offline without answering
    call: stop_node
    with: { nodeName: carol }

  - name: Its time lock runs out, and bob closes by force to get his coins back
    call: mine_blocks
    with: { blocks: 500 }

  - call: list_payments
    expect: { payments.0.status: failed }

  - name: alice has her funds again, and keeps her channel
    call: list_channels
    with: { nodeName: bob }
    expect: { channels: { length: 1 }, channels.0.remoteBalance: 200000 }
