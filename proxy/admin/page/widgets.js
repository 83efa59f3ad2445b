// The page's parts. Whatever comes from the gateway is only ever set as text.

/** How many polls a chart shows. */
const span = 60;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} number */
export const count = (number) => compact.format(Math.round(number));

/**
 * @param {number} number
 * @param {string} one
 * @param {string} many
 */
export const counted = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;

/**
 * Rounded down, so that 100% means all.
 * @param {number} part
 * @param {number} whole
 */
export const percent = (part, whole) =>
  whole ? `${Math.floor((1000 * part) / whole) / 10}%` : "–";

/**
 * @param {number} number In the first of the units.
 * @param {[string, number][]} units Each with how many of it make the next.
 */
function inUnits(number, units) {
  let [unit, step] = units[0];
  for (const next of units.slice(1)) {
    if (number < step) break;
    number /= step;
    [unit, step] = next;
  }
  return `${Number(number.toPrecision(number < 100 ? 2 : 3))}\u00a0${unit}`;
}

/** @param {number} number */
export const bytes = (number) =>
  inUnits(number, [
    ["B", 1000],
    ["kB", 1000],
    ["MB", 1000],
    ["GB", 0],
  ]);

/** @param {number} seconds */
export const duration = (seconds) =>
  inUnits(seconds * 1e6, [
    ["µs", 1000],
    ["ms", 1000],
    ["s", 60],
    ["min", 60],
    ["h", 24],
    ["d", 0],
  ]);

/**
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} type
 */
export function find(root, selector, type) {
  const found = root.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page lacks ${selector}`);
  return found;
}

/**
 * Sets the text of the elements that `data-show` names, and hides those that get none.
 * @param {ParentNode} root
 * @param {Record<string, string>} texts
 */
export function show(root, texts) {
  for (const [name, text] of Object.entries(texts)) {
    const element = find(root, `[data-show="${name}"]`, HTMLElement);
    if (element.textContent !== text) element.textContent = text;
    element.hidden = text === "";
  }
}

/** @param {string} template Its id. */
export function copyOf(template) {
  const { content } = find(document, `#${template}`, HTMLTemplateElement);
  return find(document.importNode(content, true), "*", HTMLElement);
}

/**
 * Gives a list one row an item. Rows are kept, so that focus and selections last.
 * @template T
 * @param {string} list Its id.
 * @param {string} template
 * @param {T[]} items
 * @param {(row: HTMLElement, item: T) => void} fill
 */
export function showRows(list, template, items, fill) {
  const parent = find(document, `#${list}`, HTMLElement);
  while (parent.children.length > items.length) parent.lastElementChild?.remove();
  while (parent.children.length < items.length) parent.append(copyOf(template));
  items.forEach((item, at) => fill(/** @type {HTMLElement} */ (parent.children[at]), item));
}

/**
 * @param {ParentNode} root
 * @param {string} name
 * @param {{ share: number, text: string } | undefined} reading
 */
export function showGauge(root, name, reading) {
  const gauge = find(root, `[data-gauge="${name}"]`, HTMLElement);
  gauge.hidden = !reading;
  find(gauge, "progress", HTMLProgressElement).value = reading?.share ?? 0;
  find(gauge, "span", HTMLElement).textContent = reading?.text ?? "";
}

/** @param {string} name */
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/** Rates over the last minute. */
export class RateChart {
  /**
   * @param {ParentNode} root Holds the canvas.
   * @param {Record<string, string>} lines The label of each line, by the name of its colour.
   */
  constructor(root, lines) {
    const labels = Array.from({ length: span + 1 }, (_, at) =>
      at < span ? `${span - at} s ago` : "now",
    );
    const ticks = { color: () => colour("quiet"), font: { size: 11 } };
    const grid = { color: () => colour("line"), drawBorder: false, drawTicks: false };
    this.chart = new Chart(find(root, "canvas", HTMLCanvasElement), {
      type: "line",
      data: {
        labels,
        datasets: Object.entries(lines).map(([name, label]) => ({
          label,
          data: /** @type {number[]} */ (Array(span + 1).fill(NaN)),
          borderColor: () => colour(name),
          backgroundColor: () => `${colour(name)}26`,
          borderWidth: name === "missed" ? 1 : 2,
          fill: name !== "missed",
          cubicInterpolationMode: "monotone",
          pointRadius: 0,
        })),
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        plugins: { legend: { display: false } },
        scales: {
          x: {
            grid: { display: false, drawBorder: false },
            ticks: {
              ...ticks,
              maxRotation: 0,
              autoSkip: false,
              align: "inner",
              callback: (at) => (Number(at) % (span / 3) ? null : labels[Number(at)]),
            },
          },
          y: {
            min: 0,
            suggestedMax: 4,
            grid,
            ticks: {
              ...ticks,
              precision: 0,
              padding: 6,
              maxTicksLimit: 4,
              callback: (rate) => `${count(Number(rate))}/s`,
            },
          },
        },
      },
    });
  }

  /**
   * @param {number[]} rates One a line.
   * @param {number} seconds Since the last ones; a tab in the background polls less often.
   */
  add(rates, seconds) {
    const steps = Math.min(Math.max(Math.round(seconds), 1), span + 1);
    this.chart.data.datasets.forEach((line, at) => {
      line.data = [...line.data.slice(steps), ...Array(steps).fill(Math.round(rates[at]))];
    });
    this.chart.update();
  }
}
