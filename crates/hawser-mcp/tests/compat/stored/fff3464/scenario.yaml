# Uses each key of format 1 that needs no daemon.
version: 1
name: every key
shape: { kind: line, nodes: 2, capacity: 400000, push: 100000, seed: 7, implementation: ldk }
nodes: [carol, { name: miner, implementation: bitcoind }]
channels:
  - { from: bob, to: carol, capacity: 200000, push: 1000, private: false, baseFeeMsat: 2000, feeRatePpm: 500, as: last }
steps:
  - name: ask for 10,000 sats
    call: create_invoice
    with: { nodeName: carol, amount: 10000 }
    as: bill
  - call: pay_invoice
    with: { fromNode: alice, invoice: "${bill.invoice}" }
    expect: { status: succeeded, feeMsat: { min: 7000, max: 7000 }, route.0: { length: 2 } }
  - call: pay_invoice
    with: { fromNode: alice, invoice: "${bill.invoice}" }
    error: INVALID_STATE
    expect: { details.reason: already_paid, message: { contains: alice } }
  - call: list_channels
    with: { nodeName: carol }
    expect: { channels.0.channelPoint: "${last}", channels.0.localBalance: 11000, channels.1: null }
