// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.30;

// Stand-ins behind the ABI of Hashlock's contracts. They prove that Hawser's calls are well formed
// and move the right funds. They say nothing about Hashlock's own contracts.

/// An ERC-20 that anyone can mint. It has no constructor, so its code can be put at any address.
contract Token {
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;

    function mint(address to, uint256 amount) external {
        balanceOf[to] += amount;
    }

    function approve(address spender, uint256 amount) external returns (bool) {
        allowance[msg.sender][spender] = amount;
        return true;
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        balanceOf[msg.sender] -= amount;
        balanceOf[to] += amount;
        return true;
    }

    function transferFrom(address from, address to, uint256 amount) external returns (bool) {
        allowance[from][msg.sender] -= amount;
        balanceOf[from] -= amount;
        balanceOf[to] += amount;
        return true;
    }
}

/// One leg. Anyone can claim or refund it, since the payee is fixed.
contract Escrow {
    bytes32 public immutable hashlock;
    address public immutable recipient;
    address public immutable token;
    uint256 public immutable amount;
    uint256 public immutable timelock;
    address public immutable initiator;
    bool public claimed;
    bool public refunded;

    event Claimed(bytes32 secret);

    constructor(bytes32 lock, address payee, address asset, uint256 size, uint256 end, address payer)
        payable
    {
        hashlock = lock;
        recipient = payee;
        token = asset;
        amount = size;
        timelock = end;
        initiator = payer;
    }

    function claim(bytes32 secret) external {
        require(!claimed && !refunded, "paid out");
        require(sha256(abi.encodePacked(secret)) == hashlock, "wrong secret");
        claimed = true;
        emit Claimed(secret);
        pay(recipient);
    }

    function refund() external {
        require(!claimed && !refunded, "paid out");
        require(block.timestamp >= timelock, "still locked");
        refunded = true;
        pay(initiator);
    }

    function pay(address to) private {
        if (token == address(0)) payable(to).transfer(amount);
        else require(Token(token).transfer(to, amount), "transfer failed");
    }
}

/// Makes escrows. It has no storage, so its code can be put at the address that Hawser pins.
contract Factory {
    address public constant TREASURY = address(0xFEE);

    function createSwap(
        bytes32 salt,
        bytes32 hashlock,
        address recipient,
        address token,
        uint256 amount,
        uint256 timelock,
        address initiator,
        uint256 fee
    ) external payable returns (address escrow) {
        require(initiator == msg.sender, "the funder must send");
        require(timelock >= block.timestamp + 30 minutes, "timelock too near");
        require(msg.value == (token == address(0) ? amount + fee : 0), "wrong value");
        escrow = address(
            new Escrow{salt: keccak256(abi.encode(salt, fee)), value: msg.value == 0 ? 0 : amount}(
                hashlock, recipient, token, amount, timelock, initiator
            )
        );
        if (token == address(0)) {
            payable(TREASURY).transfer(fee);
        } else {
            require(Token(token).transferFrom(msg.sender, escrow, amount), "transfer failed");
            require(Token(token).transferFrom(msg.sender, TREASURY, fee), "transfer failed");
        }
    }

    function computeAddress(
        bytes32 salt,
        bytes32 hashlock,
        address recipient,
        address token,
        uint256 amount,
        uint256 timelock,
        address initiator,
        uint256 fee
    ) external view returns (address) {
        bytes memory terms = abi.encode(hashlock, recipient, token, amount, timelock, initiator);
        bytes32 code = keccak256(abi.encodePacked(type(Escrow).creationCode, terms));
        bytes32 mixed = keccak256(abi.encode(salt, fee));
        return address(uint160(uint256(keccak256(abi.encodePacked(hex"ff", this, mixed, code)))));
    }
}
