// The pages, in the order of the menu. `draw` is given the rest of the address's path.
import { auditsPage } from "./audits.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { nodesPage } from "./nodes.js";
import { overviewPage } from "./overview.js";
import { sqlPage } from "./sql.js";

export const PAGES = [
  { path: "", title: "Overview", draw: overviewPage, icon: "M4 4v16h16M8 15l4-5 3 3 5-7" },
  {
    path: "jobs",
    title: "Jobs",
    draw: (job) => (job ? jobPage(job) : jobsPage()),
    icon: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  },
  { path: "nodes", title: "Nodes", draw: nodesPage, icon: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z" },
  { path: "audits", title: "Audits", draw: auditsPage, icon: "M6 3h9l4 4v14H6zM9 14l2.5 2.5L16 11" },
  { path: "sql", title: "SQL", draw: sqlPage, icon: "M5 7l5 5-5 5M13 18h6" },
];
