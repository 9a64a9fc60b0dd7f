-- Generated from the migrations. See docs/development.md.

CREATE TABLE alembic_version (
  version_num VARCHAR(32) NOT NULL,
  CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);

INSERT INTO alembic_version VALUES ('0010');

CREATE TABLE installation (
  id INTEGER NOT NULL,
  default_model TEXT,
  fair_clock DOUBLE NOT NULL,
  CONSTRAINT installation_pk PRIMARY KEY (id)
);

INSERT INTO installation VALUES (1, NULL, 0.0);

CREATE TABLE tenants (
  name TEXT NOT NULL,
  weight DOUBLE NOT NULL,
  max_running INTEGER,
  max_queued INTEGER,
  monthly_minutes INTEGER,
  requests_per_minute INTEGER,
  suspended BOOLEAN NOT NULL,
  audio_days INTEGER,
  text_days INTEGER,
  erasing BOOLEAN NOT NULL,
  served DOUBLE NOT NULL,
  last_claim_at DATETIME NOT NULL,
  queued INTEGER NOT NULL,
  running INTEGER NOT NULL,
  reserved_seconds BIGINT NOT NULL,
  used_seconds BIGINT NOT NULL,
  used_month DATETIME,
  created_at DATETIME NOT NULL, model_prices JSON, max_stored_bytes BIGINT, stored_bytes BIGINT DEFAULT '0' NOT NULL, erasure_key TEXT, call_changes BIGINT DEFAULT '0' NOT NULL, redaction JSON, insights_version INTEGER, default_profile TEXT, access_log_days INTEGER, version INTEGER DEFAULT '1' NOT NULL, redaction_version INTEGER DEFAULT '1' NOT NULL, default_profile_version INTEGER DEFAULT '1' NOT NULL, access_log_version INTEGER DEFAULT '1' NOT NULL,
  CONSTRAINT tenants_pk PRIMARY KEY (name)
);

CREATE INDEX tenants_waiting ON tenants (served, last_claim_at) WHERE queued > 0;

CREATE TABLE api_keys (
  id TEXT NOT NULL,
  tenant TEXT,
  role TEXT NOT NULL,
  label TEXT NOT NULL,
  hint TEXT NOT NULL,
  digest TEXT NOT NULL,
  created_at DATETIME NOT NULL,
  revoked_at DATETIME, access_limit JSON, created_by TEXT,
  CONSTRAINT api_keys_pk PRIMARY KEY (id),
  CONSTRAINT api_keys_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT api_keys_digest_unique UNIQUE (digest)
);

CREATE TABLE batches (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  rejected INTEGER NOT NULL,
  created_at DATETIME NOT NULL, sender_limit TEXT,
  CONSTRAINT batches_pk PRIMARY KEY (id),
  CONSTRAINT batches_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE INDEX batches_by_age ON batches (tenant, id);

CREATE TABLE idempotency_keys (
  tenant TEXT NOT NULL,
  "key" TEXT NOT NULL,
  holder TEXT NOT NULL,
  expires_at DATETIME NOT NULL,
  answer JSON,
  CONSTRAINT idempotency_keys_pk PRIMARY KEY (tenant, "key"),
  CONSTRAINT idempotency_keys_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (tenant, expires_at);

CREATE TABLE profiles (
  tenant TEXT NOT NULL,
  name TEXT NOT NULL,
  options JSON NOT NULL,
  price_per_minute TEXT, ignored_until DATETIME, version INTEGER DEFAULT '1' NOT NULL,
  CONSTRAINT profiles_pk PRIMARY KEY (tenant, name),
  CONSTRAINT profiles_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE TABLE recordings (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  sha256 TEXT NOT NULL,
  bytes BIGINT NOT NULL,
  estimated_seconds BIGINT NOT NULL,
  storage_key TEXT,
  link TEXT,
  name TEXT,
  created_at DATETIME NOT NULL,
  stored_at DATETIME, raw_format TEXT,
  CONSTRAINT recordings_pk PRIMARY KEY (id),
  CONSTRAINT recordings_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT recordings_tenant_sha256_unique UNIQUE (tenant, sha256)
);

CREATE INDEX recordings_with_audio ON recordings (tenant, stored_at) WHERE coalesce(storage_key, link) IS NOT NULL;

CREATE TABLE objects (
  "key" TEXT NOT NULL,
  tenant TEXT NOT NULL,
  state TEXT NOT NULL,
  note JSON NOT NULL,
  recording TEXT,
  name TEXT,
  due_at DATETIME, bytes BIGINT,
  CONSTRAINT objects_pk PRIMARY KEY ("key"),
  CONSTRAINT objects_recordings_fk FOREIGN KEY(recording) REFERENCES recordings (id),
  CONSTRAINT objects_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT objects_recording_name_unique UNIQUE (recording, name)
);

CREATE INDEX objects_due ON objects (due_at);

CREATE TABLE revisions (
  tenant TEXT NOT NULL,
  id TEXT NOT NULL,
  options JSON NOT NULL,
  created_at DATETIME NOT NULL,
  CONSTRAINT revisions_pk PRIMARY KEY (tenant, id),
  CONSTRAINT revisions_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE TABLE webhooks (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  url TEXT NOT NULL,
  secret TEXT NOT NULL,
  event_types JSON NOT NULL,
  created_at DATETIME NOT NULL,
  CONSTRAINT webhooks_pk PRIMARY KEY (id),
  CONSTRAINT webhooks_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE INDEX webhooks_by_tenant ON webhooks (tenant);

CREATE TABLE jobs (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  recording TEXT,
  sha256 TEXT,
  profile TEXT NOT NULL,
  profile_name TEXT,
  price_per_minute TEXT,
  runner TEXT NOT NULL,
  status TEXT NOT NULL,
  priority INTEGER NOT NULL,
  available_at DATETIME NOT NULL,
  attempts INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  lease_token TEXT,
  lease_expires_at DATETIME,
  estimated_seconds BIGINT NOT NULL,
  seconds_done BIGINT NOT NULL,
  seconds_saved BIGINT NOT NULL,
  seconds_charged BIGINT NOT NULL,
  language TEXT,
  duration BIGINT,
  error_code TEXT,
  error_class TEXT,
  error_message TEXT,
  error_at DATETIME,
  created_at DATETIME NOT NULL,
  finished_at DATETIME,
  erased_at DATETIME, streamed_seconds BIGINT DEFAULT '0' NOT NULL, raw_format TEXT,
  CONSTRAINT jobs_pk PRIMARY KEY (id),
  CONSTRAINT jobs_recordings_fk FOREIGN KEY(recording) REFERENCES recordings (id),
  CONSTRAINT jobs_revisions_fk FOREIGN KEY(tenant, profile) REFERENCES revisions (tenant, id),
  CONSTRAINT jobs_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT jobs_tenant_sha256_profile_unique UNIQUE (tenant, sha256, profile)
);

CREATE INDEX jobs_by_age ON jobs (tenant, id);

CREATE INDEX jobs_by_finish ON jobs (tenant, finished_at);

CREATE INDEX jobs_by_recording ON jobs (recording);

CREATE INDEX jobs_with_content ON jobs (tenant, finished_at) WHERE sha256 IS NOT NULL;

CREATE INDEX jobs_by_status ON jobs (tenant, status, id);

CREATE INDEX jobs_queued ON jobs (tenant, status, priority DESC, id) WHERE status = 'queued';

CREATE INDEX jobs_running ON jobs (lease_expires_at) WHERE status = 'running';

CREATE INDEX jobs_failed ON jobs (status, id, error_code) WHERE status = 'failed';

CREATE TABLE tallies (
  tenant TEXT NOT NULL,
  name TEXT NOT NULL,
  label TEXT NOT NULL,
  amount BIGINT NOT NULL,
  CONSTRAINT tallies_pk PRIMARY KEY (tenant, name, label),
  CONSTRAINT tallies_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE TABLE attempts (
  job TEXT NOT NULL,
  number INTEGER NOT NULL,
  worker TEXT NOT NULL,
  lease_token TEXT NOT NULL,
  started_at DATETIME NOT NULL,
  resumed_at_second BIGINT NOT NULL,
  ended_at DATETIME,
  outcome TEXT,
  error_code TEXT,
  error_class TEXT,
  error_message TEXT,
  runtime JSON,
  reported_seconds BIGINT,
  CONSTRAINT attempts_pk PRIMARY KEY (job, number),
  CONSTRAINT attempts_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id)
);

CREATE TABLE checkpoints (
  job TEXT NOT NULL,
  number INTEGER NOT NULL,
  seconds BIGINT NOT NULL,
  segments JSON NOT NULL,
  state JSON NOT NULL,
  CONSTRAINT checkpoints_pk PRIMARY KEY (job, number),
  CONSTRAINT checkpoints_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id)
);

CREATE TABLE events (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  job TEXT NOT NULL,
  type TEXT NOT NULL,
  payload JSON NOT NULL,
  created_at DATETIME NOT NULL,
  published_at DATETIME,
  parked_at DATETIME,
  CONSTRAINT events_pk PRIMARY KEY (id),
  CONSTRAINT events_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id),
  CONSTRAINT events_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE INDEX events_by_job ON events (job);

CREATE INDEX events_unpublished ON events (id) WHERE published_at IS NULL;

CREATE INDEX events_unparked ON events (id) WHERE type = 'job.failed' AND parked_at IS NULL;

CREATE TABLE workers (
  name TEXT NOT NULL,
  slots INTEGER NOT NULL,
  broker_connected BOOLEAN,
  started_at DATETIME NOT NULL,
  last_seen_at DATETIME NOT NULL,
  CONSTRAINT workers_pk PRIMARY KEY (name)
);

CREATE TABLE broker_survey (
  id INTEGER NOT NULL,
  seen_at DATETIME NOT NULL,
  queues JSON NOT NULL,
  CONSTRAINT broker_survey_pk PRIMARY KEY (id)
);

CREATE TABLE outputs (
  path_digest TEXT NOT NULL,
  job TEXT NOT NULL,
  source TEXT NOT NULL,
  CONSTRAINT outputs_pk PRIMARY KEY (path_digest)
);

CREATE INDEX outputs_by_job ON outputs (job);

CREATE TABLE provider_calls (
  job TEXT NOT NULL,
  attempt INTEGER NOT NULL,
  number INTEGER NOT NULL,
  tenant TEXT NOT NULL,
  provider TEXT NOT NULL,
  sent_seconds BIGINT NOT NULL,
  started_at DATETIME NOT NULL,
  outcome TEXT NOT NULL,
  http_status INTEGER,
  reported_seconds BIGINT,
  CONSTRAINT provider_calls_pk PRIMARY KEY (job, attempt, number),
  CONSTRAINT provider_calls_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id),
  CONSTRAINT provider_calls_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE INDEX provider_calls_by_time ON provider_calls (tenant, started_at);

CREATE TABLE submissions (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  job TEXT NOT NULL,
  batch TEXT,
  duplicate BOOLEAN NOT NULL,
  name TEXT NOT NULL,
  external_id TEXT,
  metadata JSON NOT NULL,
  speakers JSON NOT NULL,
  priority INTEGER NOT NULL,
  queued_priority INTEGER,
  bytes BIGINT NOT NULL,
  estimated_seconds BIGINT NOT NULL,
  recorded_at DATETIME NOT NULL,
  created_at DATETIME NOT NULL, call TEXT,
  CONSTRAINT submissions_pk PRIMARY KEY (id),
  CONSTRAINT submissions_batches_fk FOREIGN KEY(batch) REFERENCES batches (id),
  CONSTRAINT submissions_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id),
  CONSTRAINT submissions_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE INDEX submissions_by_batch ON submissions (batch, job);

CREATE INDEX submissions_by_external_id ON submissions (tenant, external_id) WHERE external_id IS NOT NULL;

CREATE INDEX submissions_by_job ON submissions (job, id);

CREATE INDEX submissions_by_time ON submissions (tenant, created_at);

CREATE INDEX submissions_in_order ON submissions (batch, id);

CREATE INDEX submissions_queued ON submissions (tenant, batch, queued_priority DESC, job) WHERE queued_priority IS NOT NULL;

CREATE TABLE transcripts (
  job TEXT NOT NULL,
  tenant TEXT NOT NULL,
  document JSON NOT NULL,
  CONSTRAINT transcripts_pk PRIMARY KEY (job),
  CONSTRAINT transcripts_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id),
  CONSTRAINT transcripts_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE TABLE corrections (
  job TEXT NOT NULL,
  revision INTEGER NOT NULL,
  tenant TEXT NOT NULL,
  segments JSON NOT NULL,
  speakers JSON NOT NULL,
  characters INTEGER NOT NULL,
  created_at DATETIME NOT NULL, speaker_changes JSON, author TEXT,
  CONSTRAINT corrections_pk PRIMARY KEY (job, revision),
  CONSTRAINT corrections_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id),
  CONSTRAINT corrections_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE TABLE deliveries (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  webhook TEXT NOT NULL,
  event TEXT NOT NULL,
  status TEXT NOT NULL,
  failures INTEGER NOT NULL,
  due_at DATETIME,
  holder TEXT,
  tries JSON NOT NULL,
  created_at DATETIME NOT NULL,
  CONSTRAINT deliveries_pk PRIMARY KEY (id),
  CONSTRAINT deliveries_events_fk FOREIGN KEY(event) REFERENCES events (id),
  CONSTRAINT deliveries_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT deliveries_webhooks_fk FOREIGN KEY(webhook) REFERENCES webhooks (id),
  CONSTRAINT deliveries_webhook_event_unique UNIQUE (webhook, event)
);

CREATE INDEX deliveries_by_age ON deliveries (webhook, id);

CREATE INDEX deliveries_due ON deliveries (webhook, due_at) WHERE due_at IS NOT NULL;

CREATE TABLE ledger (
  usage_event TEXT NOT NULL,
  tenant TEXT NOT NULL,
  job TEXT NOT NULL,
  attempt INTEGER NOT NULL,
  profile TEXT NOT NULL,
  duration BIGINT NOT NULL,
  billable_seconds BIGINT,
  profile_name TEXT,
  price_per_minute TEXT,
  occurred_at DATETIME NOT NULL, outcome TEXT DEFAULT 'succeeded' NOT NULL,
  CONSTRAINT ledger_pk PRIMARY KEY (usage_event),
  CONSTRAINT ledger_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id),
  CONSTRAINT ledger_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT ledger_events_fk FOREIGN KEY(usage_event) REFERENCES events (id),
  CONSTRAINT ledger_job_unique UNIQUE (job)
);

CREATE INDEX ledger_by_time ON ledger (tenant, occurred_at, usage_event);

CREATE TABLE indexed_jobs (
  job TEXT NOT NULL,
  tenant TEXT NOT NULL,
  sha256 TEXT NOT NULL,
  embedder TEXT NOT NULL,
  language TEXT,
  passages INTEGER NOT NULL, version INTEGER DEFAULT '0' NOT NULL,
  CONSTRAINT indexed_jobs_pk PRIMARY KEY (job),
  CONSTRAINT indexed_jobs_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id),
  CONSTRAINT indexed_jobs_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT indexed_jobs_tenant_sha256_unique UNIQUE (tenant, sha256)
);

CREATE INDEX indexed_jobs_by_embedder ON indexed_jobs (embedder);

CREATE TABLE passages (
  id INTEGER NOT NULL,
  tenant TEXT NOT NULL,
  job TEXT NOT NULL,
  lines JSON NOT NULL,
  CONSTRAINT passages_pk PRIMARY KEY (id),
  CONSTRAINT passages_indexed_jobs_fk FOREIGN KEY(job) REFERENCES indexed_jobs (job) ON DELETE CASCADE
);

CREATE INDEX passages_by_job ON passages (job);

CREATE TABLE passage_terms (
  id INTEGER NOT NULL,
  tenant TEXT NOT NULL,
  job TEXT NOT NULL,
  passage BIGINT NOT NULL,
  speaker TEXT NOT NULL,
  terms TEXT NOT NULL, role TEXT,
  CONSTRAINT passage_terms_pk PRIMARY KEY (id),
  CONSTRAINT passage_terms_indexed_jobs_fk FOREIGN KEY(job) REFERENCES indexed_jobs (job) ON DELETE CASCADE
);

CREATE INDEX passage_terms_by_job ON passage_terms (job);

CREATE INDEX passage_terms_by_speaker ON passage_terms (tenant, speaker, passage);

CREATE VIRTUAL TABLE passage_words USING fts5(terms, content=passage_terms, content_rowid=id, tokenize=ascii, columnsize=0);

CREATE TABLE passage_words_stale (id INTEGER PRIMARY KEY);

CREATE TRIGGER passage_terms_added AFTER INSERT ON passage_terms BEGIN INSERT INTO passage_words (rowid, terms) VALUES (new.id, new.terms); END;

CREATE TRIGGER passage_terms_removed AFTER DELETE ON passage_terms BEGIN INSERT INTO passage_words (passage_words, rowid, terms) VALUES ('delete', old.id, old.terms); INSERT INTO passage_words_stale SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM passage_words_stale); END;

CREATE TABLE tasks (
  job TEXT NOT NULL,
  kind TEXT NOT NULL,
  tenant TEXT NOT NULL,
  token TEXT,
  error_code TEXT,
  error_message TEXT,
  due_at DATETIME,
  attempts INTEGER NOT NULL,
  updated_at DATETIME NOT NULL,
  CONSTRAINT tasks_pk PRIMARY KEY (job, kind),
  CONSTRAINT tasks_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id),
  CONSTRAINT tasks_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE INDEX tasks_due ON tasks (kind, tenant, due_at);

CREATE INDEX tasks_with_errors ON tasks (tenant, job) WHERE error_code IS NOT NULL;

CREATE TABLE idempotency_steps (
  tenant TEXT NOT NULL,
  key_digest TEXT NOT NULL,
  step TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  result TEXT NOT NULL,
  job TEXT,
  expires_at DATETIME NOT NULL,
  CONSTRAINT idempotency_steps_pk PRIMARY KEY (tenant, key_digest, step),
  CONSTRAINT idempotency_steps_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE TABLE deletion_holds (
  holder TEXT NOT NULL,
  expires_at DATETIME NOT NULL,
  CONSTRAINT deletion_holds_pk PRIMARY KEY (holder)
);

CREATE INDEX objects_uploading ON objects (tenant) WHERE bytes IS NOT NULL;

CREATE INDEX passage_terms_by_role ON passage_terms (tenant, role, passage);

CREATE INDEX indexed_jobs_by_version ON indexed_jobs (version);

CREATE TABLE calls (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  job TEXT,
  name TEXT,
  folded_name TEXT,
  external_id TEXT,
  origin TEXT,
  fingerprint TEXT,
  outcome TEXT,
  language TEXT,
  metadata JSON,
  recorded_at DATETIME,
  seconds BIGINT,
  change BIGINT NOT NULL,
  created_at DATETIME NOT NULL,
  erased_at DATETIME, unreported_rules BIGINT, seen_under TEXT,
  CONSTRAINT calls_pk PRIMARY KEY (id),
  CONSTRAINT calls_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT calls_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id)
);

CREATE TABLE call_labels (
  call TEXT NOT NULL,
  label TEXT NOT NULL,
  tenant TEXT NOT NULL,
  recorded_at DATETIME NOT NULL,
  CONSTRAINT call_labels_pk PRIMARY KEY (call, label),
  CONSTRAINT call_labels_calls_fk FOREIGN KEY(call) REFERENCES calls (id)
);

CREATE TABLE erasure_marks (
  tenant TEXT NOT NULL,
  mark TEXT NOT NULL,
  bar TEXT NOT NULL,
  CONSTRAINT erasure_marks_pk PRIMARY KEY (tenant, mark),
  CONSTRAINT erasure_marks_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE TABLE erasures (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  selected_by JSON NOT NULL,
  calls INTEGER NOT NULL,
  calls_left INTEGER NOT NULL,
  jobs INTEGER NOT NULL,
  recordings INTEGER NOT NULL,
  shared INTEGER NOT NULL,
  created_at DATETIME NOT NULL,
  finished_at DATETIME, author TEXT, sender_limit TEXT,
  CONSTRAINT erasures_pk PRIMARY KEY (id),
  CONSTRAINT erasures_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE TABLE calls_to_erase (
  erasure TEXT NOT NULL,
  call TEXT NOT NULL,
  CONSTRAINT calls_to_erase_pk PRIMARY KEY (erasure, call)
);

CREATE TABLE refusals (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  batch TEXT NOT NULL,
  request TEXT NOT NULL,
  code TEXT NOT NULL,
  name TEXT,
  folded_name TEXT,
  external_id TEXT,
  labels TEXT,
  message TEXT,
  recorded_at DATETIME,
  created_at DATETIME NOT NULL, sender_limit TEXT,
  CONSTRAINT refusals_pk PRIMARY KEY (id),
  CONSTRAINT refusals_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT refusals_batches_fk FOREIGN KEY(batch) REFERENCES batches (id)
);

CREATE INDEX calls_by_date ON calls (tenant, recorded_at, id, seconds, folded_name);

CREATE INDEX calls_by_outcome ON calls (tenant, outcome, recorded_at, id);

CREATE INDEX calls_by_language ON calls (tenant, language, recorded_at, id);

CREATE INDEX calls_by_external_id ON calls (tenant, external_id, recorded_at, id) WHERE external_id IS NOT NULL;

CREATE INDEX calls_by_change ON calls (tenant, change, id);

CREATE INDEX calls_by_origin ON calls (origin);

CREATE INDEX calls_by_job ON calls (job);

CREATE INDEX call_labels_by_date ON call_labels (tenant, label, recorded_at, call);

CREATE INDEX submissions_by_call ON submissions (call, batch);

CREATE INDEX submissions_by_date ON submissions (batch, recorded_at, call);

CREATE INDEX erasures_by_age ON erasures (tenant, id);

CREATE INDEX erasures_unfinished ON erasures (tenant, id) WHERE finished_at IS NULL;

CREATE INDEX refusals_in_order ON refusals (batch, id);

CREATE INDEX refusals_by_name ON refusals (tenant, folded_name) WHERE folded_name IS NOT NULL;

CREATE INDEX refusals_by_age ON refusals (tenant, created_at) WHERE folded_name IS NOT NULL;

CREATE TABLE redacted_jobs (
  job TEXT NOT NULL,
  tenant TEXT NOT NULL,
  kinds JSON NOT NULL,
  wanted JSON,
  version INTEGER NOT NULL,
  kept_audio TEXT,
  kept_version TEXT,
  kept_tones JSON,
  CONSTRAINT redacted_jobs_pk PRIMARY KEY (job),
  CONSTRAINT redacted_jobs_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id),
  CONSTRAINT redacted_jobs_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE INDEX redacted_jobs_waiting ON redacted_jobs (tenant) WHERE wanted IS NOT NULL;

CREATE INDEX redacted_jobs_by_audio ON redacted_jobs (kept_audio);

CREATE TABLE rules (
  tenant TEXT NOT NULL,
  name TEXT NOT NULL,
  slot INTEGER NOT NULL,
  description TEXT NOT NULL,
  condition JSON NOT NULL,
  version INTEGER NOT NULL,
  since BIGINT NOT NULL,
  created_at DATETIME NOT NULL,
  updated_at DATETIME NOT NULL, author TEXT,
  CONSTRAINT rules_pk PRIMARY KEY (tenant, name),
  CONSTRAINT rules_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT rules_tenant_slot_unique UNIQUE (tenant, slot)
);

CREATE TABLE call_insights (
  call TEXT NOT NULL,
  tenant TEXT NOT NULL,
  job TEXT NOT NULL,
  recorded_at DATETIME NOT NULL,
  version INTEGER NOT NULL,
  rules_seen BIGINT NOT NULL,
  matched BIGINT NOT NULL,
  unknown BIGINT NOT NULL,
  "deferred" BIGINT NOT NULL,
  seconds DOUBLE,
  silence_seconds DOUBLE,
  hold_seconds DOUBLE,
  holds DOUBLE,
  overlap_seconds DOUBLE,
  agent_talk_seconds DOUBLE,
  agent_share DOUBLE,
  agent_words_per_minute DOUBLE,
  agent_longest_monologue_seconds DOUBLE,
  agent_interruptions DOUBLE,
  agent_response_seconds DOUBLE,
  customer_talk_seconds DOUBLE,
  customer_share DOUBLE,
  customer_words_per_minute DOUBLE,
  customer_longest_monologue_seconds DOUBLE,
  customer_interruptions DOUBLE,
  customer_response_seconds DOUBLE,
  CONSTRAINT call_insights_pk PRIMARY KEY (call),
  CONSTRAINT call_insights_calls_fk FOREIGN KEY(call) REFERENCES calls (id)
);

CREATE INDEX call_insights_by_date ON call_insights (tenant, recorded_at, call, version, rules_seen, "deferred", matched, unknown);

CREATE INDEX call_insights_by_progress ON call_insights (tenant, version, rules_seen, "deferred");

CREATE TABLE backfills (
  tenant TEXT NOT NULL,
  by_meaning BOOLEAN NOT NULL,
  after_date DATETIME,
  after_call TEXT,
  token TEXT,
  due_at DATETIME NOT NULL,
  CONSTRAINT backfills_pk PRIMARY KEY (tenant, by_meaning),
  CONSTRAINT backfills_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE TABLE summaries (
  job TEXT NOT NULL,
  tenant TEXT NOT NULL,
  stamp TEXT NOT NULL,
  document JSON NOT NULL,
  created_at DATETIME NOT NULL,
  CONSTRAINT summaries_pk PRIMARY KEY (job),
  CONSTRAINT summaries_jobs_fk FOREIGN KEY(job) REFERENCES jobs (id),
  CONSTRAINT summaries_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE TABLE limited_uploads (
  recording TEXT NOT NULL,
  sender_limit TEXT NOT NULL,
  name TEXT,
  raw_format TEXT,
  CONSTRAINT limited_uploads_pk PRIMARY KEY (recording, sender_limit),
  CONSTRAINT limited_uploads_recordings_fk FOREIGN KEY(recording) REFERENCES recordings (id) ON DELETE CASCADE
);

CREATE TABLE users (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  email TEXT,
  name TEXT NOT NULL,
  role TEXT NOT NULL,
  access_limit JSON,
  password_hash TEXT,
  issuer TEXT,
  subject TEXT,
  version INTEGER NOT NULL,
  created_at DATETIME NOT NULL,
  last_sign_in_at DATETIME,
  disabled_at DATETIME,
  CONSTRAINT users_pk PRIMARY KEY (id),
  CONSTRAINT users_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT users_tenant_issuer_subject_unique UNIQUE (tenant, issuer, subject)
);

CREATE UNIQUE INDEX users_by_email ON users (email, tenant) WHERE issuer IS NULL;

CREATE TABLE password_attempts (
  digest TEXT NOT NULL,
  attempts INTEGER NOT NULL,
  expires_at DATETIME NOT NULL,
  CONSTRAINT password_attempts_pk PRIMARY KEY (digest)
);

CREATE INDEX password_attempts_by_expiry ON password_attempts (expires_at);

CREATE TABLE sessions (
  digest TEXT NOT NULL,
  "key" TEXT,
  is_link BOOLEAN NOT NULL,
  expires_at DATETIME NOT NULL,
  user TEXT,
  sets_password_until DATETIME,
  CONSTRAINT sessions_pk PRIMARY KEY (digest),
  CONSTRAINT sessions_api_keys_fk FOREIGN KEY("key") REFERENCES api_keys (id) ON DELETE CASCADE,
  CONSTRAINT sessions_users_fk FOREIGN KEY(user) REFERENCES users (id) ON DELETE CASCADE
);

CREATE INDEX sessions_by_key ON sessions ("key", expires_at);

CREATE INDEX sessions_by_user ON sessions (user, expires_at);

CREATE TABLE sso_providers (
  tenant TEXT NOT NULL,
  settings JSON NOT NULL,
  secret TEXT,
  version INTEGER NOT NULL,
  CONSTRAINT sso_providers_pk PRIMARY KEY (tenant),
  CONSTRAINT sso_providers_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE TABLE sso_attempts (
  digest TEXT NOT NULL,
  tenant TEXT NOT NULL,
  details JSON NOT NULL,
  expires_at DATETIME NOT NULL,
  CONSTRAINT sso_attempts_pk PRIMARY KEY (digest),
  CONSTRAINT sso_attempts_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name)
);

CREATE INDEX sso_attempts_by_expiry ON sso_attempts (tenant, expires_at);

CREATE TABLE access_log (
  id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  at DATETIME NOT NULL,
  actor TEXT,
  action TEXT NOT NULL,
  call TEXT,
  job TEXT,
  target TEXT,
  details JSON,
  once TEXT,
  CONSTRAINT access_log_pk PRIMARY KEY (id),
  CONSTRAINT access_log_tenants_fk FOREIGN KEY(tenant) REFERENCES tenants (name),
  CONSTRAINT access_log_tenant_once_unique UNIQUE (tenant, once)
);

CREATE INDEX access_log_in_order ON access_log (tenant, id);

CREATE INDEX access_log_by_actor ON access_log (tenant, actor, id);

CREATE INDEX access_log_by_job ON access_log (tenant, job, id);

CREATE INDEX access_log_by_call ON access_log (tenant, call, id);

CREATE INDEX access_log_by_time ON access_log (tenant, at);

CREATE TRIGGER access_log_unchanged BEFORE UPDATE ON access_log BEGIN SELECT RAISE(ABORT, 'The access log is append-only.'); END;

CREATE TRIGGER access_log_kept BEFORE DELETE ON access_log WHEN NOT EXISTS (SELECT 1 FROM tenants WHERE name = old.tenant AND (erasing OR julianday('now') - julianday(old.at) >= access_log_days - 1)) BEGIN SELECT RAISE(ABORT, 'The access log is append-only.'); END;

CREATE TABLE alembic_version_vectors (
  version_num VARCHAR(32) NOT NULL,
  CONSTRAINT alembic_version_vectors_pkc PRIMARY KEY (version_num)
);

INSERT INTO alembic_version_vectors VALUES ('0001');

CREATE TABLE passage_vectors (tenant TEXT NOT NULL, embedder TEXT NOT NULL, job TEXT NOT NULL REFERENCES indexed_jobs (job) ON DELETE CASCADE, ids BLOB NOT NULL, scales BLOB NOT NULL, packed BLOB NOT NULL);

CREATE INDEX vectors_by_tenant ON passage_vectors (tenant);

CREATE INDEX vectors_by_job ON passage_vectors (job);
