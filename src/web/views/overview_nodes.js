// The overview's table of a cluster's nodes.

import { capitalised } from "../lib/format.js";
import { card } from "../parts/layout.js";
import { table } from "../parts/table.js";
import { amount, badge, clipped, muted, timeAgo } from "../parts/values.js";

/** @import { ClusterNode, Status } from "../lib/types.js" */

/** @type {Record<string, string>} */
const TONES = { active: "good", leaving: "warn", lost: "bad" };

/** @type {import("../parts/table.js").Column<ClusterNode>[]} */
const COLUMNS = [
  { title: "Node", kind: "main", cell: (node) => clipped(`${node.host} ${node.address ?? ""}`) },
  { title: "State", cell: (node) => badge(TONES[node.state], capitalised(node.state)) },
  { title: "Share", cell: (node) => [`${node.partitions}/64`, node.leader && muted(", leader")] },
  { title: "Waiting", kind: "number optional", cell: (node) => amount(node.waiting) },
  { title: "In flight", kind: "number optional", cell: (node) => amount(node.in_flight) },
  { title: "Started", kind: "optional", cell: (node) => timeAgo(node.started_at) },
  { title: "Version", kind: "optional", cell: (node) => node.version },
];

/** @param {Status} status */
export const nodeCards = ({ nodes }) =>
  nodes.length > 0 ? [card("Nodes", table(COLUMNS, nodes))] : [];
