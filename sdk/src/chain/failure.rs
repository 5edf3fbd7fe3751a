use std::any::Any;
use std::error::Error;
use std::fmt;

type Cause = Box<dyn Error + Send + Sync>;

/// Why a step or an undo did not succeed. `?` makes one of any error.
#[derive(Debug)]
pub enum StepError {
    /// It certainly had no effect.
    Refused(Cause),
    /// It may have had one, as after a timeout.
    Failed(Cause),
    /// With the panic's message. It may have had an effect.
    Panicked(String),
}

/// One step's, or one undo's.
#[derive(Debug)]
pub struct Failure {
    /// Its name in the chain.
    pub step: &'static str,
    /// How often it was tried.
    pub attempts: u32,
    /// Of the last attempt.
    pub error: StepError,
}

/// A chain that did not get to its end.
pub struct Failed<C> {
    /// As the undos have left it.
    pub context: C,
    /// The step that turned it back.
    pub cause: Failure,
    /// In the order that they were tried.
    pub failed_undos: Vec<Failure>,
}

impl StepError {
    /// For a definite no, such as a declined card. The step itself is then not undone.
    pub fn refused(why: impl Into<Cause>) -> Self {
        Self::Refused(why.into())
    }

    pub(super) fn of_panic(panic: Box<dyn Any + Send>) -> Self {
        let message = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Self::Panicked(message.unwrap_or("no message").to_owned())
    }
}

impl<E: Into<Cause>> From<E> for StepError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl<C> Failed<C> {
    /// Whether a side effect is left that no undo has taken back.
    pub fn needs_manual_cleanup(&self) -> bool {
        !self.failed_undos.is_empty()
    }
}

impl fmt::Display for StepError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused(why) => write!(out, "was refused: {why}"),
            Self::Failed(why) => write!(out, "failed: {why}"),
            Self::Panicked(message) => write!(out, "panicked: {message}"),
        }
    }
}

impl<C> fmt::Display for Failed<C> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "“{}” {}", self.cause.step, self.cause.error)?;
        self.failed_undos.iter().try_for_each(|undo| write!(out, "; undoing “{}” {}", undo.step, undo.error))
    }
}

/// Without the context, which may hold personal data.
impl<C> fmt::Debug for Failed<C> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Failed")
            .field("cause", &self.cause)
            .field("failed_undos", &self.failed_undos)
            .finish_non_exhaustive()
    }
}

impl<C> Error for Failed<C> {}
