// The API's replies, as far as the pages read them. The browser never loads this file.

export type Visit = { id: string; query: Record<string, string>; signal: AbortSignal };
export type Failure = { code: string; message: string };
export type Author = { id: string; name: string | null };
export type Status = "queued" | "running" | "succeeded" | "failed" | "cancelled";
export type Metadata = Record<string, unknown>;
export type Details = { external_id?: string; recorded_at?: string; metadata?: Metadata };

/** What the state of a job's work shows of it, and what can be done about it. */
export type Work = { status: Status; progress: number; error: Failure | null; streamed: boolean };

export type Call = Work & {
  id: string;
  name: string;
  external_id: string | null;
  metadata: Metadata;
  recorded_at: string;
  job: string;
  language: string | null;
  seconds: number | null;
  revision: number;
  corrected_jobs: { id: string; profile_name: string | null; revision: number }[];
};

export type Submission = {
  id: string;
  call: string;
  name: string;
  duplicate: boolean;
  batch: string | null;
  speakers: string[];
  created_at: string;
};

export type Job = Work & {
  id: string;
  language: string | null;
  duration: number | null;
  estimated_seconds: number;
  profile_name: string | null;
  created_at: string;
  finished_at: string | null;
  submission: Submission;
};

export type Task = { job: string; kind: string; error_message: string };

/** An erased job's has `erased_at`, and no `job`, `submissions` or `tasks`. */
export type Story = {
  job?: Job;
  submissions: Submission[];
  tasks: Task[];
  created_at: string;
  erased_at?: string;
  submitted_at: string[];
  attempts: {
    number: number;
    outcome: string | null;
    error: Failure | null;
    resumed_at_second: number;
    runtime: Record<string, string>;
    started_at: string;
    ended_at: string | null;
  }[];
  provider_calls: {
    attempt: number;
    provider: string;
    started_at: string;
    outcome: string;
    sent_seconds: number;
    reported_seconds: number | null;
  }[];
  events: { id: string; type: string; created_at: string; published_at: string | null }[];
  ledger_entry: {
    usage_event: string;
    outcome: string;
    attempt: number;
    duration: number;
    billable_seconds: number | null;
    price_per_minute: string | null;
    amount: string | null;
    occurred_at: string;
  } | null;
};

export type Batch = {
  id: string;
  done: boolean;
  created_at: string;
  counts: Record<Status | "rejected" | "total", number>;
};

export type Refusal = Failure & {
  id: string;
  name: string | null;
  external_id: string | null;
  created_at: string;
  accepted_later: boolean;
};

export type Receipt = {
  id: string;
  done: boolean;
  author: Author | null;
  selected_by: string[];
  calls: number;
  calls_left: number;
  jobs: number;
  recordings: number;
  shared: number;
  created_at: string;
  finished_at: string | null;
};

export type Profile = {
  name: string;
  version: number;
  is_default: boolean;
  model: string;
  models: Record<string, string | null>;
  price_per_minute: string | null;
  words: boolean;
  mask_cards: boolean;
  language: string | null;
  languages: string[];
  glossary: string[];
  channels: string;
  diarize: boolean;
  num_speakers: number | null;
  redact: string[];
};

export type RedactionKind = { name: string; description: string; languages: string[] | null };

export type RedactionSettings = {
  version: number;
  terms: string[];
  keep: string[];
  delete_originals: boolean;
  kinds: RedactionKind[];
  pending: number;
  failed: number;
};

export type ListSettings = {
  encoding?: string;
  date_order?: string;
  timezone?: string;
  column?: string[];
  legs?: string;
};

/** A file that was dropped or chosen, or the files of one call. */
export type Find = {
  name: string;
  file?: File;
  isArchive?: boolean;
  legs?: Find[];
  mixes?: Find[];
  details?: Details;
  /** Why it must not be sent. */
  error?: Failure;
};

export type Upload = Find & {
  id: number | string;
  drop: Drop;
  state: string;
  size: number;
  sent: number;
  reason?: string;
  code?: string;
  call?: string;
  fields?: ListSettings;
  duplicate?: boolean;
  isRepeat?: boolean;
  missing?: string[];
  /** Of an archive. `only` has the places of the calls that are being sent again. */
  only?: number[];
  notes?: string[];
  passedOver?: number;
  /** Of a call in an archive. */
  archive?: Upload;
  position?: number;
};

export type Drop = {
  key: string;
  batch: string | null;
  options: { metadata?: Metadata };
  uploads: Upload[];
  passedOver: number;
  notes: string[];
};

/** A line of a call, as search and ask quote it. */
export type Quote = {
  start: number;
  end: number;
  speaker: string | null;
  role: string | null;
  text: string;
};

/** `highlights` count the code points of `text`. */
export type Hit = Quote & {
  job: string;
  call: string;
  score: number;
  highlights: [number, number][];
  before: Quote | null;
  after: Quote | null;
  match: "exact" | "related";
};

export type FoundCall = Pick<Call, "job" | "name" | "recorded_at" | "external_id" | "metadata"> & {
  call: string;
};

export type SearchPage = {
  results: Hit[];
  calls: FoundCall[];
  next_cursor: string | null;
  notice: string | null;
};

/** `passage` counts from 1 into `passages`. */
export type Answer = {
  found: boolean;
  passages: Hit[];
  calls: FoundCall[];
  answers: { text: string; passage: number }[];
  answer: string | null;
  citations: { passage: number; start: number }[];
  notices: Failure[];
};

export type Unit = "seconds" | "share" | "count" | "per_minute";
export type Figure = { name: string; title: string; unit: Unit };
export type Span = { start: number; end: number };
export type Spans = { seconds: number; spans: Span[] };

/** How one speaker talked. Null is unknown. */
export type Talk = {
  role: string | null;
  talk_seconds: number | null;
  share: number | null;
  words_per_minute: number | null;
  longest_monologue_seconds: number | null;
  longest_monologue: Span | null;
  interruptions: number | null;
  interrupted_at: Span[] | null;
  response_seconds: number | null;
  slowest_response: Span | null;
};

export type Evidence = {
  start: number | null;
  end: number | null;
  speaker: string | null;
  text: string | null;
  figure: string | null;
  value: number | null;
};

export type Outcome = { matched: boolean | null; evidence: Evidence[] };
export type Point = Span & { text: string; speaker: string | null; quote: string };

export type Summary = {
  source: "extracted" | "written";
  writable: boolean;
  reason: Point | null;
  outcome: Point | null;
  promises: Point[];
};

export type CallInsights = {
  speakers: Record<string, Talk>;
  silence: Spans | null;
  holds: Spans | null;
  overlap: Spans | null;
  rules: Record<string, Outcome & { description: string }>;
  summary: Summary;
};

/** Every key that is present must hold. */
export type Condition = {
  phrases?: string[];
  said?: boolean;
  role?: string | null;
  within?: number | null;
  of?: string;
  meaning?: boolean;
  figure?: string;
  above?: number | null;
  below?: number | null;
  metadata?: Metadata;
  all?: Condition[];
  any?: Condition[];
  not?: Condition;
};

export type Starter = Condition & { name: string; description: string };
export type Rule = Starter & {
  version: number;
  author: Author | null;
  progress: { evaluated: number; total: number };
};

export type RuleList = {
  rules: Rule[];
  starters: Starter[];
  figures: Figure[];
  limits: { rules: number };
};

export type RulePreview = {
  calls: (Outcome & Pick<Call, "id" | "job" | "name" | "recorded_at">)[];
  matched: number;
  unknown: number;
};

/** `filter` is the query string that lists the row's calls. */
export type ReportRow = {
  group: string | null;
  calls: number;
  unevaluated: number;
  untranscribed: number;
  figures: Record<string, number | null>;
  rules: Record<
    string,
    { matched: number; evaluated: number; unknown: number; rate: number | null }
  >;
  filter: string;
};

export type Report = {
  rows: ReportRow[];
  total: ReportRow;
  truncated: boolean;
  figures: Figure[];
  rules: string[];
};
