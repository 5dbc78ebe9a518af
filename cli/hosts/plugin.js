// memseal's hooks for opencode. `memseal install opencode` writes this file anew, and `memseal uninstall` deletes it.
import { execFile } from "node:child_process"

const memseal = {}

export const Memseal = async ({ client, directory }) => {
  const briefed = new Set()
  const replies = new Map()

  // Resolves to the text for the model, if there is any. No fault of ours may stop a prompt.
  const hook = (event, payload) =>
    new Promise((resolve) => {
      const options = { timeout: 10_000, windowsHide: true }
      const child = execFile(memseal.command, [...memseal.args, event], options, (_, output) => resolve(output))
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ cwd: directory, ...payload }))
    })
      .then((output) => JSON.parse(output).context)
      .catch(() => undefined)

  // A subagent has a session of its own, under its parent's. One that cannot be looked up may be a subagent's too.
  const conversation = async (id) => {
    const session = await client.session.get({ path: { id } }).then(({ data }) => data, () => undefined)
    return session && !session.parentID ? { session_id: id } : { session_id: session?.parentID, agent_id: id }
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const about = await conversation(sessionID)
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const texts = []
      if (!briefed.has(sessionID)) {
        briefed.add(sessionID)
        texts.push(await hook(about.agent_id ? "subagent-start" : "session-start", about))
      }
      texts.push(await hook("user-prompt", { ...about, prompt: typed.map((part) => part.text).join("\n") }))
      const text = texts.filter(Boolean).join("\n\n")
      if (text && parts.length) {
        // Parts are ordered by id, and a synthetic one goes to the model without being shown as the user's.
        const id = `${parts.at(-1).id}m`
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
      }
    },

    "experimental.text.complete": async ({ sessionID }, { text }) => {
      replies.set(sessionID, { ...(await conversation(sessionID)), last_assistant_message: text })
    },

    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID
      if (type === "session.idle" && replies.has(id)) {
        const reply = replies.get(id)
        replies.delete(id)
        await hook("stop", reply)
      } else if (type === "session.compacted") {
        await hook("pre-compact", await conversation(id))
        briefed.delete(id)
      }
    },
  }
}
