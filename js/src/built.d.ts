// Filled in by build.js.
declare const CHARTS: Record<"importances" | "repeats" | "sizes" | "curve", import("vega").Spec>;
declare const STYLE: string;
