CREATE TABLE public.tooldef_approvals (
    id text NOT NULL,
    workspace text NOT NULL,
    user_id text NOT NULL,
    tool text NOT NULL,
    arguments text NOT NULL,
    reason text NOT NULL,
    created_at text NOT NULL,
    expires_at text NOT NULL,
    decided_by text,
    is_allowed bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.tooldef_authorizations (
    hash text NOT NULL,
    flow text NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE public.tooldef_connections (
    id text NOT NULL,
    workspace text NOT NULL,
    user_id text NOT NULL,
    label text NOT NULL,
    provider text NOT NULL,
    scopes text,
    sealed text NOT NULL,
    version bigint NOT NULL,
    leased_until bigint NOT NULL,
    revoked_at text,
    created_at text NOT NULL
);
CREATE TABLE public.tooldef_keys (
    id text NOT NULL,
    hash text NOT NULL,
    user_id text NOT NULL,
    workspace text NOT NULL,
    capabilities text,
    created_at text NOT NULL,
    revoked_at text,
    is_approver bigint DEFAULT 0 NOT NULL,
    label text,
    expires_at text,
    last_used_at text
);
CREATE TABLE public.tooldef_labels (
    workspace text NOT NULL,
    user_id text NOT NULL,
    label text NOT NULL,
    expires_at text NOT NULL
);
CREATE TABLE public.tooldef_migrations (
    version bigint NOT NULL,
    applied_at text NOT NULL
);
CREATE TABLE public.tooldef_records (
    seq bigint NOT NULL,
    id text NOT NULL,
    workspace text NOT NULL,
    resource text NOT NULL,
    fields text NOT NULL,
    terms jsonb NOT NULL,
    created_by text NOT NULL,
    created_at text NOT NULL,
    updated_by text NOT NULL,
    updated_at text NOT NULL,
    deleted_by text,
    deleted_at text
);
ALTER TABLE public.tooldef_records ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.tooldef_records_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.tooldef_relationships (
    seq bigint NOT NULL,
    id text NOT NULL,
    source_id text NOT NULL,
    target_id text NOT NULL,
    relationship_type text NOT NULL,
    created_by text NOT NULL,
    created_at text NOT NULL
);
ALTER TABLE public.tooldef_relationships ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.tooldef_relationships_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.tooldef_saved_resources (
    id text NOT NULL,
    workspace text NOT NULL,
    user_id text NOT NULL,
    name text NOT NULL,
    resource_type text NOT NULL,
    fields text NOT NULL,
    sealed text NOT NULL,
    created_at text NOT NULL
);
INSERT INTO public.tooldef_keys VALUES ('4a3444827f9e', '4a3444827f9e3516c282ad49618898c340b9c4e945d7a450b0eff90e8bc275fc', 'ada', 'lab', NULL, '2026-12-29T22:29:52.830Z', NULL, 1, 'laptop', '2126-12-30T22:29:52.830Z', '2026-12-29T22:29:53.920Z');
INSERT INTO public.tooldef_labels VALUES ('lab', 'ada', 'loud', '2026-12-30T22:29:53.920Z');
INSERT INTO public.tooldef_migrations VALUES (1, '2026-12-29T22:29:52.870Z');
INSERT INTO public.tooldef_migrations VALUES (2, '2026-12-29T22:29:52.881Z');
INSERT INTO public.tooldef_migrations VALUES (3, '2026-12-29T22:29:52.889Z');
INSERT INTO public.tooldef_migrations VALUES (4, '2026-12-29T22:29:52.890Z');
SELECT pg_catalog.setval('public.tooldef_records_seq_seq', 1, false);
SELECT pg_catalog.setval('public.tooldef_relationships_seq_seq', 1, false);
ALTER TABLE ONLY public.tooldef_approvals
    ADD CONSTRAINT tooldef_approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tooldef_authorizations
    ADD CONSTRAINT tooldef_authorizations_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.tooldef_connections
    ADD CONSTRAINT tooldef_connections_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tooldef_connections
    ADD CONSTRAINT tooldef_connections_workspace_user_id_label_key UNIQUE (workspace, user_id, label);
ALTER TABLE ONLY public.tooldef_keys
    ADD CONSTRAINT tooldef_keys_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.tooldef_keys
    ADD CONSTRAINT tooldef_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tooldef_labels
    ADD CONSTRAINT tooldef_labels_pkey PRIMARY KEY (workspace, user_id, label);
ALTER TABLE ONLY public.tooldef_migrations
    ADD CONSTRAINT tooldef_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.tooldef_records
    ADD CONSTRAINT tooldef_records_id_key UNIQUE (id);
ALTER TABLE ONLY public.tooldef_records
    ADD CONSTRAINT tooldef_records_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.tooldef_relationships
    ADD CONSTRAINT tooldef_relationships_id_key UNIQUE (id);
ALTER TABLE ONLY public.tooldef_relationships
    ADD CONSTRAINT tooldef_relationships_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.tooldef_saved_resources
    ADD CONSTRAINT tooldef_saved_resources_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tooldef_saved_resources
    ADD CONSTRAINT tooldef_saved_resources_workspace_user_id_name_key UNIQUE (workspace, user_id, name);
CREATE INDEX tooldef_approvals_owner ON public.tooldef_approvals USING btree (workspace, user_id);
CREATE INDEX tooldef_records_newest ON public.tooldef_records USING btree (workspace, resource, seq) WHERE (deleted_at IS NULL);
CREATE INDEX tooldef_relationships_source ON public.tooldef_relationships USING btree (source_id);
CREATE INDEX tooldef_relationships_target ON public.tooldef_relationships USING btree (target_id);
ALTER TABLE ONLY public.tooldef_relationships
    ADD CONSTRAINT tooldef_relationships_source_id_fkey FOREIGN KEY (source_id) REFERENCES public.tooldef_records(id);
ALTER TABLE ONLY public.tooldef_relationships
    ADD CONSTRAINT tooldef_relationships_target_id_fkey FOREIGN KEY (target_id) REFERENCES public.tooldef_records(id);
