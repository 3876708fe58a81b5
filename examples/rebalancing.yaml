# yaml-language-server: $schema=../docs/scenario.schema.json
version: 1
name: A circular payment refills a drained channel

shape: { kind: ring, nodes: 3, capacity: 200000 }

steps:
  - name: alice drains her channel with bob
    call: send_keysend
    with: { fromNode: alice, toNode: bob, amount: 90000 }

  - call: list_channels
    with: { nodeName: alice }
    expect: { channels.0.peerName: bob, channels.0.localBalance: 10000 }

  - name: She pays herself, out through carol and back through bob
    call: send_keysend
    with: { fromNode: alice, toNode: alice, amount: 45000, via: [carol, bob] }
    expect: { feeMsat: 2000 }

  - name: Both her channels now hold about the same
    call: list_channels
    with: { nodeName: alice }
    expect: { channels.0.localBalance: 55000, channels.1.localBalance: 54998 }
