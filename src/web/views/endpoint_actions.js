// What an admin can do to an endpoint.

import { go, itemAddress, itemPath, listAddress } from "../lib/address.js";
import { get, send } from "../lib/api.js";
import { html } from "../lib/dom.js";
import { action, labelledFields } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { toast } from "../parts/notices.js";
import { editEndpoint } from "./endpoint_form.js";
import { showSecret } from "./secret.js";

/** @import { Endpoint } from "../lib/types.js" */

const GRACE = {
  name: "grace",
  label: "Grace period",
  hint: "How long the old secret also signs. 0s ends it at once.",
  required: true,
};

/** @param {string} path */
async function sendTest(path) {
  const receipt = await send("POST", `${path}/test`);
  go(itemAddress("events", receipt.id));
}

/** @param {string} path */
function rotate(path) {
  ask({
    title: "Rotate the signing secret?",
    content: labelledFields([GRACE], { grace: "24h" }),
    verb: "Rotate",
    act: async (values) => showSecret(await send("POST", `${path}/secret/rotate`, values)),
  });
}

/** @param {string} path */
function remove(path) {
  ask({
    title: "Delete this endpoint?",
    content: html("p", {}, "Its pending deliveries are cancelled. Its history stays."),
    verb: "Delete endpoint",
    dangerous: true,
    async act() {
      await send("DELETE", path, undefined, { announce: false });
      go(listAddress("endpoints"));
      toast("Endpoint deleted");
    },
  });
}

/** @param {Endpoint} endpoint */
export function endpointActions(endpoint) {
  const path = itemPath("endpoints", endpoint.id);
  const isActive = endpoint.state === "active";
  const isResting = endpoint.breaker !== "closed" || endpoint.hold_until !== null;
  const resume = () => send("POST", `${path}/resume`);
  return [
    isActive && isResting && action("Retry now", resume, "primary"),
    !isActive && action("Resume", resume, "primary"),
    isActive && action("Pause", () => send("POST", `${path}/pause`)),
    action("Send test", () => sendTest(path)),
    !endpoint.declared && action("Edit", () => editEndpoint(endpoint)),
    !endpoint.declared && action("Delete", () => remove(path)),
  ];
}

/** @param {Endpoint} endpoint */
export function secretActions({ id, implicit, declared }) {
  const path = itemPath("endpoints", id);
  return [
    action("Show secret", async () => showSecret(await get(`${path}/secret`))),
    !implicit && !declared && action("Rotate secret", () => rotate(path)),
  ];
}
