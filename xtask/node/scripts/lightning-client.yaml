# The network of lightning-client.js. dave starts with no channel, no peer and no coins.
version: 1
connectDaemons: false
nodes:
  - { name: alice, ports: true }
  - { name: bob, ports: true }
  - { name: carol, ports: true }
  - { name: dave, ports: true }
channels:
  - { from: alice, to: bob, capacity: 1000000 }
  - { from: bob, to: carol, capacity: 1000000, baseFeeMsat: 1000, feeRatePpm: 1000 }
steps:
  - { call: deposit_funds, with: { nodeName: alice, sats: 2000000 } }
