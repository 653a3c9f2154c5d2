// The one place that talks to Python.

import type { AnyModel } from "@anywidget/types";
import type { Command, Reply, State } from "./messages";

/** The synced traits of `Panel`, in `_ui/widget/panel.py`. */
export interface Traits {
  selected: string[];
  _state: State;
  _digest: string;
  _code: DataView<ArrayBuffer>;
  _carrier: string | null;
}

/** A command that gets a reply, before `ask` gives it an `id`. */
type Question<Each = Command> = Each extends { id: string } ? Omit<Each, "id"> : never;

export class Kernel {
  #model: AnyModel<Traits>;
  #waiting = new Map<string, (reply: Reply) => void>();

  constructor(model: AnyModel<Traits>) {
    this.#model = model;
    model.on("msg:custom", (reply: Reply & { id: string }) => {
      this.#waiting.get(reply.id)?.(reply);
      this.#waiting.delete(reply.id);
    });
  }

  get state(): State {
    return this.#model.get("_state");
  }

  get selected(): string[] {
    return this.#model.get("selected");
  }

  set selected(names: string[]) {
    this.#model.set("selected", names);
    this.#model.save_changes();
  }

  onChange(callback: () => void) {
    this.#model.on("change:_state", callback);
    this.#model.on("change:selected", callback);
  }

  send(command: Exclude<Command, { id: string }>) {
    this.#model.send(command);
  }

  /** Every view of the widget receives every reply. The id tells which view asked. */
  async ask(question: Question): Promise<Reply> {
    const id = Math.random().toString(36).slice(2);
    const reply = await new Promise<Reply>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#model.send({ ...question, id });
    });
    if (reply.error) throw new Error(reply.error);
    return reply;
  }
}
