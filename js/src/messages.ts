// All that passes between kernel and browser. It mirrors `_widget/messages.py` and
// `_charts/data.py`, which explain the fields; `fixture.ts` holds both sides to one example.

export interface Bar {
  lane: number;
  value: number | null;
  low: number | null;
  high: number | null;
  negative: boolean;
  color: string;
  opacity: number;
  text: string;
  note: string;
}

export interface Row {
  name: string;
  label: string;
  slot: number;
  bars: Bar[];
  weight: { share: number; shade: number; text: string; spread: string; shift: string } | null;
  apart: number | null;
  tip: Record<string, string>;
}

export interface Params {
  domain: number[];
  neutral: number;
  rowCount: number;
  laneCount: number;
  valueChars: number;
  noteChars: number;
  weightChars: number;
  spreadChars: number;
  axisTitle: string;
  weightTitle: string;
  heading: string[];
}

export interface Picture {
  title: string;
  summary: string;
  rows: Row[];
  params: Params;
  rest: string;
  notes: string[];
  captions: string[];
}

export type Sort = "importance" | "weight" | "disagreement";
export type Button = "pause" | "resume" | "more" | "exact" | "undo";

export interface Controls {
  status: "running" | "paused" | "done" | "partial" | "failed";
  text: string;
  fraction: number;
  actions: (Button | "regroup" | "examples")[];
  error: string;
  change: string;
  call: string;
}

export interface Choices {
  metric: string;
  metrics: [string, string][];
  query: string;
  sort: Sort;
  sorts: Sort[];
  top: number;
}

export interface Advice {
  message: string;
  regroup: string[];
}

export interface Trace {
  feature: string;
  points: { round: number; value: number; mean: number }[];
  caption: string;
}

export interface State {
  picture: Picture;
  controls: Controls;
  choices: Choices;
  findings: Advice[];
  trace: Trace | null;
  still: string;
  poll: boolean;
}

export interface ViewChange {
  metric?: string;
  query?: string;
  sort?: Sort;
  top?: number;
  fold?: boolean;
}

export type Command =
  | { type: Button | "poll" }
  | { type: "view"; change: ViewChange }
  | { type: "regroup"; features: string[] }
  | { type: "drawn"; svg: string };

/** A command that gets a reply. It is sent with an `id`. */
export type Question = { type: "csv" } | { type: "examples"; feature: string };

export interface Table {
  caption: string;
  head: string[];
  body: string[][];
}

export interface Reply {
  id: string;
  csv?: string;
  tables?: Table[];
  error?: string;
}

export interface Traits {
  selected: string[];
  _state: State;
  _digest: string;
  _code: DataView<ArrayBuffer>;
  _carrier: string | null;
}
