//! In-memory sockets. Nodes speak the real encrypted peer protocol; the bytes wait in one queue
//! until the network delivers them.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};

use lightning::ln::peer_handler::SocketDescriptor;

use crate::records::Slot;

/// What travels over a connection.
pub(crate) enum Signal {
    Bytes(Vec<u8>),
    HangUp,
}

/// A signal, with the end it arrives at.
type Delivery = (Socket, Signal);

/// One end of a connection.
#[derive(Clone)]
pub(crate) struct Socket {
    pub(crate) connection: u64,
    pub(crate) owner: Slot,
    peer: Slot,
    queue: Sender<(Socket, Signal)>,
}

impl Socket {
    pub(crate) fn other_end(&self) -> Self {
        Self { owner: self.peer, peer: self.owner, ..self.clone() }
    }

    fn signal(&self, signal: Signal) {
        // The queue is gone only when the whole network is.
        self.queue.send((self.other_end(), signal)).ok();
    }
}

impl SocketDescriptor for Socket {
    fn send_data(&mut self, data: &[u8], _continue_read: bool) -> usize {
        if !data.is_empty() {
            self.signal(Signal::Bytes(data.to_vec()));
        }
        data.len()
    }

    fn disconnect_socket(&mut self) {
        self.signal(Signal::HangUp);
    }
}

impl PartialEq for Socket {
    fn eq(&self, other: &Self) -> bool {
        self.connection == other.connection
    }
}

impl Eq for Socket {}

impl Hash for Socket {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.connection.hash(state);
    }
}

/// The queues of all of a network's connections.
pub(crate) struct Wire {
    connections: u64,
    sender: Sender<(Socket, Signal)>,
    receiver: Receiver<(Socket, Signal)>,
    /// The queue for outside peers, which the caller empties.
    outside: (Sender<Delivery>, Receiver<Delivery>),
}

impl Wire {
    pub(crate) fn new() -> Self {
        let (sender, receiver) = channel();
        Self { connections: 0, sender, receiver, outside: channel() }
    }

    /// `owner`'s end of a new connection.
    pub(crate) fn socket(&mut self, owner: Slot, peer: Slot) -> Socket {
        self.connections += 1;
        Socket { connection: self.connections, owner, peer, queue: self.sender.clone() }
    }

    /// `owner`'s end of a new connection with an outside peer.
    pub(crate) fn outside_socket(&self, owner: Slot) -> Socket {
        // Counted for the process, so that a restored network takes no old socket for a new one.
        static NEXT: AtomicU64 = AtomicU64::new(1 << 63);
        let connection = NEXT.fetch_add(1, Ordering::Relaxed);
        Socket { connection, owner, peer: owner, queue: self.outside.0.clone() }
    }

    pub(crate) fn next_outside_signal(&self) -> Option<(Socket, Signal)> {
        self.outside.1.try_recv().ok()
    }

    /// The oldest signal under way, with the end it arrives at.
    pub(crate) fn next_signal(&self) -> Option<(Socket, Signal)> {
        self.receiver.try_recv().ok()
    }
}
