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
    revoked_at text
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
INSERT INTO public.tooldef_connections VALUES ('01a2aec5-4841-77d9-ad91-371406c1ed0c', 'local', 'local', 'work', 'p', 'read', 'cbf0355b.JJGeR2Wu/bs2RKtzRxz/ht+bEt9IBQoWItCe24lgkhEXfUUmAIASI3OokLeZGa9mUqp2H97ayEkS1CUHbaw6KqohRx1zQmVBqBoQ86hYrpu11/sS9QkCMvZoV/7765UDVEzqysiwRfghZkgdmt2ylJPOZio=', 1, 0, NULL, '2026-12-25T19:54:54.401Z');
INSERT INTO public.tooldef_keys VALUES ('1341421328bf', '1341421328bf89cd119cfbedccf315e960800c42712d40e6b7a3dbe11fc6ee10', 'ada', 'lab', NULL, '2026-12-25T19:54:54.469Z', NULL);
INSERT INTO public.tooldef_keys VALUES ('5c245663389e', '5c245663389ecb034f6046da4fbf1453b12c82b27b830d0bedc7c0d0e836c02c', 'bo', 'lab', NULL, '2026-12-25T19:54:54.500Z', '2026-12-25T19:54:54.541Z');
INSERT INTO public.tooldef_migrations VALUES (1, '2026-12-25T19:54:53.666Z');
INSERT INTO public.tooldef_migrations VALUES (2, '2026-12-25T19:54:53.694Z');
INSERT INTO public.tooldef_records OVERRIDING SYSTEM VALUE VALUES (1, '01a2aec5-4583-7493-aacb-725f3c1bc299', 'local', 'notes', '{"title":"Größe","stars":9007199254740993,"tags":["a"]}', '{"e7374617273": "9007199254740993", "e7469746c65": "\"Größe\"", "f7469746c65": "grösse"}', 'local', '2026-12-25T19:54:53.699Z', 'local', '2026-12-25T19:54:53.699Z', NULL, NULL);
INSERT INTO public.tooldef_records OVERRIDING SYSTEM VALUE VALUES (2, '01a2aec5-45db-7068-8be4-0c9a02b1b45a', 'local', 'notes', '{"title":"Second","tags":[]}', '{"e7469746c65": "\"Second\"", "f7469746c65": "second"}', 'local', '2026-12-25T19:54:53.787Z', 'local', '2026-12-25T19:54:53.787Z', NULL, NULL);
INSERT INTO public.tooldef_records OVERRIDING SYSTEM VALUE VALUES (3, '01a2aec5-46c1-7316-a050-b2fbaac55b49', 'local', 'notes', '{"title":"Deleted","tags":[]}', '{"e7469746c65": "\"Deleted\"", "f7469746c65": "deleted"}', 'local', '2026-12-25T19:54:54.017Z', 'local', '2026-12-25T19:54:54.017Z', 'local', '2026-12-25T19:54:54.332Z');
INSERT INTO public.tooldef_relationships OVERRIDING SYSTEM VALUE VALUES (1, '01a2aec5-47cb-7211-ba58-5bca1477e19f', '01a2aec5-4583-7493-aacb-725f3c1bc299', '01a2aec5-45db-7068-8be4-0c9a02b1b45a', '"cites"', 'local', '2026-12-25T19:54:54.283Z');
INSERT INTO public.tooldef_saved_resources VALUES ('01a2aec5-4875-73f3-9aca-149d55e01de7', 'local', 'local', 'shop', 'project', '{"region":"north"}', 'cbf0355b.1XM/lDB+Ns5vOHcO4TpVU6iRefc5r6yrzeqRKv2nwgHz1hfKMrRAQW0eTqJsdyFRE1Vt01/6unvtWLgw2Pks', '2026-12-25T19:54:54.453Z');
SELECT pg_catalog.setval('public.tooldef_records_seq_seq', 3, true);
SELECT pg_catalog.setval('public.tooldef_relationships_seq_seq', 1, true);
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
CREATE INDEX tooldef_records_newest ON public.tooldef_records USING btree (workspace, resource, seq) WHERE (deleted_at IS NULL);
CREATE INDEX tooldef_relationships_source ON public.tooldef_relationships USING btree (source_id);
CREATE INDEX tooldef_relationships_target ON public.tooldef_relationships USING btree (target_id);
ALTER TABLE ONLY public.tooldef_relationships
    ADD CONSTRAINT tooldef_relationships_source_id_fkey FOREIGN KEY (source_id) REFERENCES public.tooldef_records(id);
ALTER TABLE ONLY public.tooldef_relationships
    ADD CONSTRAINT tooldef_relationships_target_id_fkey FOREIGN KEY (target_id) REFERENCES public.tooldef_records(id);
