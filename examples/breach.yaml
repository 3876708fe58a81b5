# yaml-language-server: $schema=../docs/scenario.schema.json
version: 1
name: A cheat loses the whole channel

nodes: [mallory, bob]
channels:
  - { from: mallory, to: bob, capacity: 500000, as: channel }

steps:
  - call: send_keysend
    with: { fromNode: mallory, toNode: bob, amount: 300000 }

  - name: mallory broadcasts the state from before she paid
    call: broadcast_revoked_state
    with: { nodeName: mallory, channelPoint: "${channel}" }
    as: breach

  - name: bob answers with a justice transaction
    call: get_transaction
    with: { txid: "${breach.justiceTxid}" }
    expect: { purpose: justice, outputs.0.owner: bob }

  - name: He has her share as well as his own
    call: get_wallet_balance
    with: { nodeName: bob }
    expect: { balance.confirmed: { min: 498000 } }
