// The one place that talks to Python.

import type { AnyModel } from "@anywidget/types";
import { whenChanged } from "./dom";
import { type Connection, Health } from "./health";
import type { Command, Content, Reply, State } from "./messages";

/** The synced traits of `BaseWidget`, in `_widget/base.py`. */
export interface Traits {
  /** Only in widgets whose features can be selected. */
  selected: string[];
  _state: State;
  _digest: string;
  _code: DataView<ArrayBuffer>;
  _carrier: string | null;
}

/** A command that gets a reply, before `ask` gives it an `id`. */
type Request<Each = Command> = Each extends { id: string } ? Omit<Each, "id"> : never;

const NO_KERNEL = "This needs the kernel. Run the cell again.";
const SAVED_STATE = 'script[type="application/vnd.jupyter.widget-state+json"]';
const CHECK_MS = 250;
/** The commands that the page sends by itself. Nobody waits for an answer to these. */
const UNPROMPTED = ["poll", "drawn", "seen", "gone", "boxed"];

/** `Own` is what the widget's question adds to the state. */
export class Kernel<Own = Content> {
  #model: AnyModel<Traits>;
  #health: Health;
  #callbacks: (() => void)[] = [];
  #waiting = new Map<string, (reply: Reply) => void>();

  constructor(model: AnyModel<Traits>, signal?: AbortSignal) {
    this.#model = model;
    const manager = model.widget_manager as { kernel?: Connection | null } | undefined;
    // An exported page has its widgets' state in a script, and a manager that knows no kernel.
    const exported = manager?.kernel === undefined && document.querySelector(SAVED_STATE);
    this.#health = new Health(exported ? null : manager?.kernel, signal);
    model.on("change:_state", () => this.#health.heard(false));
    model.on("msg:custom", (reply: Reply & { id: string }) => {
      this.#health.heard(Boolean(reply.heard));
      this.#waiting.get(reply.id)?.(reply);
      this.#waiting.delete(reply.id);
    });
    // A kernel that is dead or busy sends nothing, so only a timer can tell.
    const check = whenChanged(() => {
      for (const callback of this.#callbacks) callback();
      if (this.dead) for (const answer of this.#waiting.values()) answer({ error: NO_KERNEL });
    });
    const timer = setInterval(() => {
      const told = model.get("_state").controls;
      const { text, note } = this.#health.correct(told);
      check([text !== told.text && text, note !== told.note && note, this.waiting]);
    }, CHECK_MS);
    signal?.addEventListener("abort", () => clearInterval(timer));
  }

  get state(): State & Own {
    const state = this.#model.get("_state") as State & Own;
    return { ...state, controls: this.#health.correct(state.controls) };
  }

  /** Whether the kernel that made this widget is gone for good. */
  get dead(): boolean {
    return Boolean(this.#health.ending);
  }

  /** Whether the kernel has yet to read a command. */
  get waiting(): boolean {
    return this.#health.waiting;
  }

  get selected(): string[] {
    return this.#model.get("selected");
  }

  set selected(names: string[]) {
    if (this.dead) return;
    this.#model.set("selected", names);
    this.#model.save_changes();
  }

  onChange(callback: () => void) {
    this.#model.on("change:_state", callback);
    this.#model.on("change:selected", callback);
    this.#callbacks.push(callback);
  }

  send(command: Exclude<Command, { id: string }>) {
    if (this.dead) return;
    if (!UNPROMPTED.includes(command.type)) this.#health.asked();
    this.#model.send(command);
  }

  /** Every view of the widget receives every reply. The id tells which view asked. */
  async ask<Answer extends Reply = Reply>(request: Request): Promise<Answer> {
    if (this.dead) throw new Error(NO_KERNEL);
    this.#health.asked();
    const id = Math.random().toString(36).slice(2);
    const reply = await new Promise<Reply>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#model.send({ ...request, id });
    });
    if (reply.error) throw new Error(reply.error);
    return reply as Answer;
  }
}
