//! Lines in and out, with a bound on what one line may hold in memory.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::sync::mpsc;

use crate::platform::{Reader, Writer};

pub(in crate::mcp) const MAX_LINE_BYTES: usize = 16 << 20;

pub(super) enum Line {
    Whole(Vec<u8>),
    TooLong,
}

pub(super) struct Lines {
    reader: BufReader<Reader>,
    /// What has arrived of the next line.
    partial: Option<Line>,
}

impl Lines {
    pub(super) fn new(reader: Reader) -> Self {
        Self { reader: BufReader::new(reader), partial: None }
    }

    /// The next line, also if the input ends without a newline. Dropping the future loses nothing.
    pub(super) async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let arrived = self.reader.fill_buf().await?;
            if arrived.is_empty() {
                return Ok(self.partial.take());
            }
            let newline = arrived.iter().position(|byte| *byte == b'\n');
            let piece = &arrived[..newline.unwrap_or(arrived.len())];
            match self.partial.get_or_insert(Line::Whole(Vec::new())) {
                Line::Whole(line) if line.len() + piece.len() <= MAX_LINE_BYTES => {
                    line.extend_from_slice(piece);
                }
                line => *line = Line::TooLong,
            }
            let used = piece.len() + usize::from(newline.is_some());
            self.reader.consume(used);
            if newline.is_some() {
                return Ok(self.partial.take());
            }
        }
    }
}

/// Writes each queued line whole and in order, until the queue closes.
pub(super) async fn write_all(
    mut queue: mpsc::UnboundedReceiver<Vec<u8>>,
    writer: Writer,
) -> io::Result<()> {
    let mut writer = BufWriter::new(writer);
    while let Some(line) = queue.recv().await {
        writer.write_all(&line).await?;
        if queue.is_empty() {
            writer.flush().await?;
        }
    }
    Ok(())
}
