//! Each thing that a person can do, and what it takes.

use super::Permission;

text_enum! {
    pub enum Verb {
        RetrySaga,
        Compensate,
        ResolveSaga,
        RecordOutcome,
        RequestRefund,
        RecordRefund,
        Approve,
        Reject,
        Withdraw,
        Reconcile,
        RetryDeadLetter,
        Archive,
        Restore,
        Discard,
        BulkRetry,
        BulkArchive,
        BulkCompensate,
        PauseBulk,
        ResumeBulk,
        CancelBulk,
        ClaimGroup,
        ReleaseGroup,
        NoteGroup,
        PauseDestination,
        ResumeDestination,
        Acknowledge,
        Snooze,
        Unsnooze,
        TestAlert,
        OpenCase,
        AskOnCall,
        ClaimCase,
        ReleaseCase,
        LinkTicket,
        NoteCase,
        ResolveCase,
        Note,
        Reveal,
        Erase,
        AddPerson,
        SetRoles,
        DisablePerson,
        EnablePerson,
        ResetPassword,
        SetPassword,
        SetTimeZone,
        CreateToken,
        RevokeToken,
        RemoveHistory,
        RestoreBackup,
    }
}

impl Verb {
    pub fn permission(self) -> Permission {
        use Verb::*;
        match self {
            RetrySaga | Compensate | ResolveSaga | RecordOutcome | RetryDeadLetter | Archive | Restore | Discard
            | ResolveCase => Permission::Operate,
            BulkRetry | BulkArchive | BulkCompensate | PauseBulk | ResumeBulk | CancelBulk => Permission::Operate,
            PauseDestination | ResumeDestination | Acknowledge | Snooze | Unsnooze | TestAlert => Permission::Operate,
            ClaimGroup | ReleaseGroup | NoteGroup | AskOnCall => Permission::Annotate,
            Erase | RemoveHistory | RestoreBackup => Permission::Manage,
            RequestRefund | RecordRefund | Withdraw => Permission::RequestRefunds,
            Approve | Reject => Permission::Approve,
            Reconcile => Permission::Reconcile,
            OpenCase => Permission::OpenCases,
            ClaimCase | ReleaseCase | LinkTicket | NoteCase | Note => Permission::Annotate,
            Reveal => Permission::Reveal,
            SetTimeZone => Permission::Read,
            AddPerson | SetRoles | DisablePerson | EnablePerson | ResetPassword | SetPassword | CreateToken
            | RevokeToken => Permission::Manage,
        }
    }

    /// Whatever only stops harm or noise needs none, since it may have to be done at once, on a phone.
    pub fn needs_reason(self) -> bool {
        use Verb::*;
        match self {
            Acknowledge | Snooze | Unsnooze | TestAlert | PauseBulk | CancelBulk => false,
            RequestRefund | RecordRefund | Reject | AskOnCall | Erase => true,
            _ => {
                self.is_a_note()
                    || matches!(self.permission(), Permission::Operate | Permission::OpenCases | Permission::Reveal)
            }
        }
    }

    pub fn is_a_note(self) -> bool {
        matches!(self, Self::Note | Self::NoteCase | Self::NoteGroup)
    }
}
