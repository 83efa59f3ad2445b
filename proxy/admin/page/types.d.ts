// What status.cpp sends.

export interface Rule {
  match: string;
  db: number;
  reads_through: boolean;
  shadow: number;
  reads: number;
  hits: number;
  misses: number;
  overloads: number;
  loads: number;
  loads_saved: number;
  coalesced: number;
  bad_ids: number;
  filter_rejections: number;
  cached_absences: number;
  circuit_open?: number;
  feed_following?: number;
  filter_ids?: number;
  filter_capacity?: number;
  filter_bytes?: number;
  filter_building?: number;
  warming?: number;
  warming_done?: number;
  warming_planned?: number;
}

export interface BackendNode {
  address: string;
  shard: number;
  is_primary: boolean;
  up: boolean;
  lag_bytes: number | null;
  latency_seconds: number;
}

export interface Origin {
  name: string;
  queries: number;
  failures: number;
  seconds: number;
}

export interface Status {
  version: string;
  readiness: "ready" | "warming" | "no backend" | "draining";
  uptime_seconds: number;
  clients: number;
  resident_bytes: number;
  reload_refused: boolean;
  need_restart: string[];
  backend: { kind: string; store_bytes: number | null; nodes: BackendNode[] };
  origins: Origin[];
  rules: Rule[];
}

export interface HotKey {
  key: string;
  db: number;
  reads: number;
}

declare global {
  const Chart: typeof import("chart.js").Chart;
}
