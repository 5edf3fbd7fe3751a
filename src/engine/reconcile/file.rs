//! Reads a statement that a person has given, and keeps it while they pick its columns.

use super::{Gathered, Runner};
use crate::problem::Code;
use crate::reconciliation::ColumnQuestion;
use crate::reconciliation::spool::Spool;
use crate::reconciliation::store::{self, Ending};
use crate::statement::{self, Columns, Survey};
use crate::{Problem, Result};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use tempfile::TempPath;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter};

const MOST_FILE_BYTES: u64 = 2 << 30;
const PART_BYTES: u64 = 4 << 20;

/// A statement on this machine's disk.
pub struct Upload {
    path: PathBuf,
    /// For one that is still arriving. It is deleted when dropped.
    arriving: Option<(BufWriter<tokio::fs::File>, TempPath)>,
    bytes: u64,
}

/// Where a file's columns come from.
pub enum Picking {
    /// From its layout, if that is known or was picked before. Otherwise a person is asked.
    Usual,
    /// A person is asked, whatever is known.
    Afresh,
    Given(Columns),
}

impl Upload {
    pub fn new() -> Result<Self> {
        let (file, temporary) = tempfile::NamedTempFile::new().map_err(Problem::internal)?.into_parts();
        let writer = BufWriter::with_capacity(1 << 18, file.into());
        Ok(Self { path: temporary.to_path_buf(), arriving: Some((writer, temporary)), bytes: 0 })
    }

    pub fn at(path: PathBuf) -> Self {
        Self { path, arriving: None, bytes: 0 }
    }

    pub async fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes += bytes.len() as u64;
        match &mut self.arriving {
            Some((writer, _)) if self.bytes <= MOST_FILE_BYTES => {
                writer.write_all(bytes).await.map_err(Problem::internal)
            }
            _ => Err(Problem::new(Code::TooLarge, "A statement may be up to 2 GiB. Export a shorter period.")),
        }
    }

    pub(super) async fn path(&mut self) -> Result<PathBuf> {
        if let Some((writer, _)) = &mut self.arriving {
            writer.flush().await.map_err(Problem::internal)?;
        }
        Ok(self.path.clone())
    }

    pub async fn survey(&mut self) -> Result<Survey> {
        let path = self.path().await?;
        tokio::task::spawn_blocking(move || statement::survey(&path)).await.map_err(Problem::internal)?
    }
}

impl Runner {
    /// The inner error is the question that the run then waits on.
    pub(super) async fn read_file(&self, mut upload: Upload, picking: Picking) -> Result<Result<Gathered, Ending>> {
        let (Survey { heading, fingerprint, recognised, guess }, provider) =
            (upload.survey().await?, &self.run.provider);
        let remembered = store::remembered_columns(&mut *self.desk.db.write().await?, provider, &fingerprint).await?;
        let (columns, is_new, can_read) = match picking {
            Picking::Given(columns) => (Some(columns), true, true),
            Picking::Usual => (remembered.clone(), false, remembered.is_some() || recognised.is_some()),
            Picking::Afresh => (remembered, false, false),
        };
        let mut problem = None;
        if can_read {
            match self.parse(upload.path().await?, columns.clone()).await {
                Ok(gathered) => {
                    if let Some(columns) = columns.filter(|_| is_new) {
                        let mut db = self.desk.db.write().await?;
                        store::remember_columns(&mut db, provider, &fingerprint, &columns).await?;
                        db.commit().await?;
                    }
                    return Ok(Ok(gathered));
                }
                // With columns that were only just picked, the fault may be in the picking.
                Err(fault) if fault.code == Code::Invalid && (is_new || fault.field.as_deref() == Some("columns")) => {
                    problem = Some(fault.detail);
                }
                Err(fault) => return Err(fault),
            }
        }
        if upload.arriving.is_some() {
            self.keep(upload).await?;
        }
        Ok(Err(Ending::NeedsColumns(ColumnQuestion { heading, guess: columns.unwrap_or(guess) }, problem)))
    }

    pub(super) async fn parse(&self, path: PathBuf, columns: Option<Columns>) -> Result<Gathered> {
        let percent = self.percent.clone();
        let parsing = tokio::task::spawn_blocking(move || {
            let (mut spool, size) = (Spool::new()?, path.metadata().map_or(1, |file| file.len().max(1)));
            let coverage = statement::read(&path, columns.as_ref(), |line, bytes_read| {
                percent.store((10 + 20 * bytes_read.min(size) / size) as i16, Relaxed);
                spool.add(&line.into())
            })?;
            Ok(Gathered { spool, coverage, is_live: false })
        });
        parsing.await.map_err(Problem::internal)?
    }

    /// In the database, since the answer may come to another instance.
    async fn keep(&self, mut upload: Upload) -> Result<()> {
        let mut file = tokio::fs::File::open(upload.path().await?).await.map_err(Problem::internal)?;
        for part in 0.. {
            let mut bytes = Vec::new();
            if (&mut file).take(PART_BYTES).read_to_end(&mut bytes).await.map_err(Problem::internal)? == 0 {
                break;
            }
            let mut db = self.desk.db.write().await?;
            store::keep_part(&mut db, self.id, part, &bytes).await?;
            db.commit().await?;
        }
        Ok(())
    }

    pub(super) async fn kept_file(&self) -> Result<Upload> {
        let mut upload = Upload::new()?;
        for part in 0.. {
            match store::part(&mut *self.desk.db.write().await?, self.id, part).await? {
                Some(bytes) => upload.add(&bytes).await?,
                None if part == 0 => return Err(Problem::wrong_state("Its file was not kept. Upload it here.")),
                None => break,
            }
        }
        Ok(upload)
    }
}
