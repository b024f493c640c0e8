ALTER TABLE tooldef_keys ADD COLUMN label TEXT;

ALTER TABLE tooldef_keys ADD COLUMN expires_at TEXT;

ALTER TABLE tooldef_keys ADD COLUMN last_used_at TEXT;
