// Filled in by build.js.
declare const CHARTS: Record<"importances" | "repeats" | "sizes", import("vega").Spec>;
declare const STYLE: string;
