// Each queue's share against its fair share, as small charts.
import { h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { colourOf, muted, queueLink } from "./basics.js";
import { chart } from "./chart.js";

const TOPS = [0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1];

/** `series` is `[{pool, queue, share, fair_share}]`, with lists that run along `times`. */
export function shareCharts(times, series, onpick) {
  const hasPools = series.some((each) => each.pool !== series[0].pool);
  const one = ({ pool, queue, share, fair_share }) =>
    h(
      "figure",
      { key: `${pool} ${queue}` },
      h(
        "figcaption",
        h("span", queueLink(queue), hasPools && muted(` in ${pool}`)),
        h("span.nowrap", h("b", percent(share.at(-1))), muted(` fair ${percent(fair_share.at(-1))}`)),
      ),
      chart({
        title: `Queue ${queue} in pool ${pool}`,
        times,
        area: { name: "Share", values: share },
        line: { name: "Fair share", values: fair_share },
        top: TOPS.find((top) => top >= Math.max(...share, ...fair_share)),
        colour: colourOf(queue),
        format: percent,
        onpick,
      }),
    );
  return h("div.multiples", series.map(one));
}
