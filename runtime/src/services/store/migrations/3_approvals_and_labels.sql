ALTER TABLE tooldef_keys ADD COLUMN is_approver BIGINT NOT NULL DEFAULT 0;

CREATE TABLE tooldef_approvals (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    user_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    reason TEXT NOT NULL,
    created_at TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    decided_by TEXT,
    is_allowed BIGINT NOT NULL DEFAULT 0
);

CREATE INDEX tooldef_approvals_owner ON tooldef_approvals (workspace, user_id);

CREATE TABLE tooldef_labels (
    workspace TEXT NOT NULL,
    user_id TEXT NOT NULL,
    label TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    PRIMARY KEY (workspace, user_id, label)
);
