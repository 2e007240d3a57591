// Asks warmtray what to do for a held session, pings when told to, and reports back. tray_app/hold/answers.py decides.
const now = () => Date.now() / 1000
const status = { loaded_at: now(), ask_at: 0, failure: null, can_veto: false, clock_set_back_from: 0 }
let answer = {}, holdsBefore, tickedAt = 0, inTurn = false, compacting = false, hasReturned = false

const readJson = ($, path) => $.fs.read(path).then(JSON.parse).catch(() => ({}))
const statusPath = (setup, id) => `${setup.state}/warmtray-mod-${id}.json`

async function look($) {
  const setup = JSON.parse(await $.fs.read(`${$.plugin.root}/setup.json`)) // gone after `warmtray uninstall`
  const id = await $.session.id(), holds = (await readJson($, setup.holds)).sessions ?? {}
  const held = holds[id]?.until > now() || (await readJson($, `${setup.state}/cache-timer-${id}.json`)).held_for_agents
  return { setup, id, holds, held }
}

async function conversation($) {
  const cached_tokens = (await $.session.usage()).promptCache?.recacheTokens
  return { model: await $.session.model(), cached_tokens, in_turn: inTurn, compacting }
}

async function ask($, { setup, id }, more) {
  const question = { session_id: id, transcript: (await $.session.info()).transcriptPath, status, ...more }
  const done = await $.process.run(setup.command, { env: setup.env, cwd: $.plugin.root, stdin: JSON.stringify(question) })
  if (done.exitCode) throw new Error(`exit code ${done.exitCode}`)
  return JSON.parse(done.stdout)
}

async function publish($, { setup, id }) {
  const text = JSON.stringify(status), path = statusPath(setup, id), scratch = `${setup.state}/.warmtray-mod-${id}.tmp`
  if (text === JSON.stringify(await readJson($, path))) return
  await $.fs.write(scratch, text)
  await $.fs.rename(scratch, path)
}

async function ping($, order, approved) {
  // The client may have been suspended since it asked, so nothing is awaited between the last check and the fork.
  const unchanged = JSON.stringify([await look($), await conversation($)]) === JSON.stringify(approved)
  if (!unchanged || now() > order.send_by) return { reason: "unsent" }
  const stop = new AbortController(), watch = $.clock.every(200, () => now() > order.abort_at && stop.abort())
  const reply = await $.model.fork({ prompt: order.prompt }, { signal: stop.signal }).finally(() => watch.cancel())
  return { reason: reply.reason, status: reply.status, usage: reply.usage }
}

async function tick($) {
  if (now() < tickedAt - 15) status.clock_set_back_from = tickedAt
  tickedAt = now()
  if (!status.settings || !status.can_veto) await readCompactionSettings($) // without a veto they limit every hold
  const seen = await look($), holdsNow = JSON.stringify([seen.id, seen.holds, seen.held])
  // Any change to the holds can move this session's turn. After a hold, one more question books what it saved.
  const isDue = seen.held && (now() >= status.ask_at || holdsNow !== holdsBefore)
  holdsBefore = holdsNow
  if (!seen.held) Object.assign(status, { ask_at: 0, failure: null })
  if (isDue || hasReturned) {
    hasReturned = false
    try {
      const state = await conversation($)
      answer = await ask($, seen, state)
      if (answer.ping) {
        status.ask_at = answer.ping.abort_at
        await publish($, seen).catch(() => {})
        const report = { ping_id: answer.ping.id, ...(await ping($, answer.ping, [seen, state])) }
        answer = await ask($, seen, { ...(await conversation($)), report })
      }
      Object.assign(status, { ask_at: answer.ask_at, failure: null })
    } catch (error) {
      Object.assign(status, { ask_at: now() + 10, failure: String(error).slice(0, 200) })
    }
  }
  await publish($, seen)
  return seen.held
}

async function readCompactionSettings($) {
  status.settings = {
    idleCompaction: await $.settings.read({ key: "idleCompaction" }),
    autoCompactEnabled: await $.settings.read({ key: "autoCompactEnabled" }),
  }
  status.environment = {
    DISABLE_AUTO_COMPACT: await $.env.get("DISABLE_AUTO_COMPACT"),
    CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS: await $.env.get("CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS"),
  }
}

async function keepTicking($) {
  const held = await tick($).catch(() => false)
  $.clock.after(held ? 2000 : 5000, () => keepTicking($))
}

async function vetoes($) {
  const seen = await look($)
  return seen.held && (await ask($, seen, { ...(await conversation($)), may_veto: true })).veto
}

export function register(on) {
  on("session.start", ($, e, next) => ($.clock.after(1, () => keepTicking($)), next(e)))
  on("session.end", async ($, e, next) => {
    await look($).then(({ setup }) => $.fs.remove(statusPath(setup, e.sessionId))).catch(() => {})
    return next(e)
  })
  // The policy that keeps compactions from a user's mod keeps this event from it too, which is how we can tell.
  on("settings.read", ($, e, next) => ((status.can_veto = true), next(e)))
  on("turn.start", ($, e, next) => ((inTurn ||= !e.agentId), next(e)))
  on("turn.complete", ($, e, next) => {
    if (!e.agentId) inTurn = false
    if (!e.agentId && answer.awaits_return) $.clock.after(500, () => (hasReturned = true)) // once the reply is on disk
    return next(e)
  })
  on("session.compact", async ($, e, next) => {
    if (e.agentId || e.trigger === "precompute") return next(e)
    if (e.trigger === "auto" && (await vetoes($).catch(() => false))) return { skip: "warmtray is keeping this session warm" }
    compacting = true
    try { return await next(e) } finally { compacting = false }
  })
}
