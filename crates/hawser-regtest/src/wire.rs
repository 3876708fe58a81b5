//! In-memory sockets. Nodes speak the real encrypted peer protocol; the bytes wait in one queue
//! until the network delivers them.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};

use lightning::ln::peer_handler::SocketDescriptor;
use parking_lot::Mutex;

use crate::records::Slot;

/// What travels over a connection.
pub(crate) enum Signal {
    Bytes(Vec<u8>),
    HangUp,
}

/// A signal, with the end it arrives at.
pub(crate) type Delivery = (Socket, Signal);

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
    connections: AtomicU64,
    sender: Sender<(Socket, Signal)>,
    receiver: Mutex<Receiver<Delivery>>,
    /// The queue for outside peers, which the caller empties.
    outside: (Sender<Delivery>, Mutex<Receiver<Delivery>>),
}

impl Wire {
    pub(crate) fn new() -> Self {
        let (sender, receiver) = channel();
        let (to_outside, for_outside) = channel();
        Self {
            connections: 0.into(),
            sender,
            receiver: receiver.into(),
            outside: (to_outside, for_outside.into()),
        }
    }

    /// `owner`'s end of a new connection.
    pub(crate) fn socket(&self, owner: Slot, peer: Slot) -> Socket {
        let connection = self.connections.fetch_add(1, Ordering::Relaxed);
        Socket { connection, owner, peer, queue: self.sender.clone() }
    }

    /// `owner`'s end of a new connection with an outside peer.
    pub(crate) fn outside_socket(&self, owner: Slot) -> Socket {
        // Counted for the process, so that a restored network takes no old socket for a new one.
        static NEXT: AtomicU64 = AtomicU64::new(1 << 63);
        let connection = NEXT.fetch_add(1, Ordering::Relaxed);
        Socket { connection, owner, peer: owner, queue: self.outside.0.clone() }
    }

    pub(crate) fn next_outside_signal(&self) -> Option<(Socket, Signal)> {
        self.outside.1.lock().try_recv().ok()
    }

    /// The signals under way, by the node that they are for. Nodes send at the same time, so each
    /// inbox is put in the order of the senders' slots.
    pub(crate) fn take_inboxes(&self) -> BTreeMap<Slot, Vec<Delivery>> {
        let mut inboxes: BTreeMap<Slot, Vec<Delivery>> = BTreeMap::new();
        for delivery in self.receiver.lock().try_iter() {
            inboxes.entry(delivery.0.owner).or_default().push(delivery);
        }
        inboxes.values_mut().for_each(|inbox| inbox.sort_by_key(|(socket, _)| socket.peer));
        inboxes
    }
}
