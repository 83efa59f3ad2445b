// Polls the gateway once a second, and shows what it says.

import {
  RateChart,
  bytes,
  copyOf,
  count,
  counted,
  duration,
  find,
  percent,
  show,
  showGauge,
  showRows,
} from "./widgets.js";

/** @import { BackendNode, HotKey, Origin, Rule, Status } from "./types" */
/** @typedef {"reads" | "misses" | "loads" | "loads_saved" | keyof typeof causes} Counter */

const causes = {
  coalesced: "single-flight",
  filter_rejections: "filter",
  bad_ids: "id check",
  cached_absences: "cached absence",
};

const overview = find(document, "#overview", HTMLElement);
const overviewChart = new RateChart(overview, { made: "Loads made", saved: "Loads saved" });
const form = find(document, "#explain", HTMLFormElement);
const keyField = find(form, "[name=key]", HTMLInputElement);
const dbField = find(form, "[name=db]", HTMLInputElement);
/** @type {Map<string, { card: HTMLElement, chart: RateChart }>} */
const ruleCards = new Map();
/** @type {Status | undefined} */
let previous;

/** @param {string} path */
async function ask(path) {
  // The page's own address may hold a login, which fetch would refuse.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {Rule} rule */
const nameOf = (rule) => `${rule.db} ${rule.match}`;

/**
 * @param {Rule[]} rules
 * @param {Counter} counter
 */
const total = (rules, counter) => rules.reduce((sum, rule) => sum + rule[counter], 0);

/**
 * What the counter has gained since the last poll. A rule that a reload has changed starts at 0.
 * @param {Rule[]} rules
 * @param {Counter} counter
 */
function gain(rules, counter) {
  return rules.reduce((sum, rule) => {
    const before = previous?.rules.find((old) => nameOf(old) === nameOf(rule))?.[counter] ?? 0;
    return sum + rule[counter] - (before <= rule[counter] ? before : 0);
  }, 0);
}

/** @param {Rule[]} rules */
function causesOf(rules) {
  return Object.entries(causes)
    .map(([counter, name]) => ({ name, saved: total(rules, /** @type {Counter} */ (counter)) }))
    .filter(({ saved }) => saved > 0)
    .map(({ name, saved }) => `${name} ${count(saved)}`)
    .join(" · ");
}

/**
 * While every rule is in shadow mode, it shows what they would save.
 * @param {Rule[]} rules
 * @param {number} seconds Since the last poll; 0 at the first.
 */
function showOverview(rules, seconds) {
  const active = rules.filter((rule) => !rule.shadow);
  const imagined = active.length === 0 && rules.length > 0;
  const saving = imagined ? rules : active;
  const saved = total(saving, "loads_saved");
  const made = total(rules, "loads");
  show(overview, {
    "saved-name": imagined ? "Loads that would be saved" : "Loads saved",
    "share-name": imagined ? "Would be kept from the database" : "Kept from the database",
    saved: count(saved),
    made: count(made),
    share: percent(saved, imagined ? made : saved + made),
    rate: seconds ? count(gain(rules, "reads") / seconds) : "–",
    causes: causesOf(saving),
  });
  if (!seconds) return;
  overviewChart.add(
    [gain(rules, "loads") / seconds, gain(saving, "loads_saved") / seconds],
    seconds,
  );
}

/** @param {Rule} rule */
function filterOf({
  filter_ids: ids,
  filter_capacity: capacity,
  filter_bytes: size,
  filter_building: building,
}) {
  if (ids === undefined) return undefined;
  if (!capacity) return { share: 0, text: building ? "building" : "not built" };
  const text = `${counted(ids, "id")} · ${percent(ids, capacity)} full · ${bytes(size ?? 0)}`;
  return { share: ids / capacity, text: building ? `${text} · rebuilding` : text };
}

/** @param {Rule} rule */
function warmingOf({ warming, warming_done: done = 0, warming_planned: planned }) {
  if (warming === undefined) return undefined;
  if (!warming)
    return {
      share: done ? 1 : 0,
      text: `${counted(done, "key")} in the last run`,
    };
  if (!planned) return { share: 0, text: `${counted(done, "key")} so far` };
  return { share: done / planned, text: `${count(done)} of ${count(planned)} keys` };
}

/** @param {Rule} rule */
function troubleOf(rule) {
  if (rule.circuit_open) return "origin failing";
  return rule.feed_following === 0 ? "no change feed" : "";
}

/** @param {Rule} rule */
function newCard(rule) {
  const card = find(document, "#rules", HTMLElement).appendChild(copyOf("rule"));
  const chart = new RateChart(card, { made: "Loads made", saved: "Loads saved", missed: "Misses" });
  ruleCards.set(nameOf(rule), { card, chart });
  return { card, chart };
}

/**
 * @param {Rule[]} rules
 * @param {number} seconds
 */
function showRules(rules, seconds) {
  for (const [name, { card, chart }] of ruleCards) {
    if (rules.some((rule) => nameOf(rule) === name)) continue;
    chart.chart.destroy();
    card.remove();
    ruleCards.delete(name);
  }
  find(document, "#no-rules", HTMLElement).hidden = rules.length > 0;
  rules.forEach((rule, position) => {
    const { card, chart } = ruleCards.get(nameOf(rule)) ?? newCard(rule);
    card.style.order = String(position);
    show(card, {
      match: rule.match,
      way:
        (rule.reads_through ? "read-through" : "cache-aside") + (rule.db ? ` · db ${rule.db}` : ""),
      shadow: rule.shadow ? "shadow" : "",
      trouble: troubleOf(rule),
      hits: percent(rule.hits, rule.hits + rule.misses),
      misses: count(rule.misses),
      "saved-name": rule.shadow ? "Would save" : "Saved",
      saved: count(rule.loads_saved),
      made: count(rule.loads),
      causes: [causesOf([rule]), rule.overloads ? `overloads ${count(rule.overloads)}` : ""]
        .filter(Boolean)
        .join(" · "),
    });
    showGauge(card, "filter", filterOf(rule));
    showGauge(card, "warming", warmingOf(rule));
    const counters = /** @type {const} */ (["loads", "loads_saved", "misses"]);
    if (seconds)
      chart.add(
        counters.map((counter) => gain([rule], counter) / seconds),
        seconds,
      );
  });
}

/** @param {BackendNode} node */
function stateOf(node) {
  if (!node.up) return "down";
  if (node.is_primary) return duration(node.latency_seconds);
  if (node.lag_bytes === null) return "syncing";
  return node.lag_bytes ? `${bytes(node.lag_bytes)} behind` : "in sync";
}

/** @param {Status["backend"]} backend */
function showBackend({ kind, nodes, store_bytes: stored }) {
  show(document, { backend: nodes.length ? kind : `${kind} · no node found yet` });
  showRows("nodes", "member", nodes, (row, node) => {
    row.className = `${node.up ? "good" : "bad"} ${node.is_primary ? "" : "replica"}`;
    const primary = kind === "cluster" ? `shard ${node.shard}` : "primary";
    const role = node.is_primary ? primary : "replica";
    show(row, {
      name: node.address,
      about: stored === null ? role : bytes(stored),
      state: stateOf(node),
    });
  });
}

/** @param {Origin[]} origins */
function showOrigins(origins) {
  find(document, "#origin-card", HTMLElement).hidden = origins.length === 0;
  showRows("origins", "member", origins, (row, { name, queries, failures, seconds }) => {
    const before = previous?.origins.find((old) => old.name === name);
    if (!before) row.className = failures ? "warn" : "good";
    else if (queries !== before.queries)
      row.className = failures > before.failures ? "bad" : "good";
    show(row, {
      name,
      about: `${counted(queries, "query", "queries")}${failures ? ` · ${count(failures)} failed` : ""}`,
      state: queries ? `${duration(seconds / queries)} each` : "",
    });
  });
}

/**
 * @param {string} state
 * @param {string} notice
 */
function showState(state, notice) {
  const tone = { ready: "good", warming: "warn", draining: "warn" }[state] ?? "bad";
  find(document, "[data-show=readiness]", HTMLElement).className = `badge ${tone}`;
  show(document, { readiness: state, notice });
}

/** @param {Status} status */
function noticeOf({ reload_refused: refused, need_restart: unchanged }) {
  if (refused)
    return "The last reload was refused, so the old configuration is in force. The log says why.";
  return unchanged.length ? `These changes need a restart: ${unchanged.join(", ")}.` : "";
}

/** @param {Status} status */
function showStatus(status) {
  if (previous && previous.uptime_seconds >= status.uptime_seconds) previous = undefined;
  const seconds = previous ? status.uptime_seconds - previous.uptime_seconds : 0;
  showState(status.readiness, noticeOf(status));
  show(document, {
    process: `${counted(status.clients, "client")} · ${bytes(status.resident_bytes)} resident · up ${duration(status.uptime_seconds)} · version ${status.version}`,
  });
  // A second rule with the same keys gets none of them.
  const rules = status.rules.filter(
    (rule, at, all) => all.findIndex((one) => nameOf(one) === nameOf(rule)) === at,
  );
  showOverview(rules, seconds);
  showRules(rules, seconds);
  showBackend(status.backend);
  showOrigins(status.origins);
  previous = status;
}

/**
 * @param {HotKey[]} keys
 * @param {string} otherwise What to say if there are none.
 */
function showHotKeys(keys, otherwise) {
  show(document, { "no-keys": keys.length ? "" : otherwise });
  showRows("hot-keys", "hot-key", keys, (row, { key, db, reads }) => {
    show(row, { key, reads: count(reads) });
    find(row, "progress", HTMLProgressElement).value = reads / keys[0].reads;
    find(row, "button", HTMLButtonElement).onclick = () => {
      keyField.value = key;
      dbField.value = String(db);
      form.requestSubmit();
    };
  });
}

async function explain() {
  const query = new URLSearchParams({ key: keyField.value, db: dbField.value });
  const text = await ask(`api/explain?${query}`).then((response) => response.text(), messageOf);
  showRows("explanation", "topic", text.trimEnd().split("\n"), (row, line) => {
    const [, name = "", rest = line] = /^ {2}(\S+) +(.*)/.exec(line) ?? [];
    show(row, { name, text: rest });
  });
}

async function poll() {
  const began = performance.now();
  await ask("api/status")
    .then((response) => response.json())
    .then(showStatus, (error) =>
      showState("unreachable", `The gateway does not answer: ${messageOf(error)}`),
    );
  await ask("api/hotkeys")
    .then((response) => response.json())
    .then(
      (keys) => showHotKeys(keys, "No key under a rule has been read yet."),
      (error) => showHotKeys([], messageOf(error)),
    );
  setTimeout(poll, began + 1000 - performance.now());
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  explain();
});
poll();
