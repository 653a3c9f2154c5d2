// An example of each message. tsc checks it against messages.ts, and
// tests/widget/test_messages.py against Python's types.

import type { Command, Question, Reply, State } from "./messages";

interface Fixture {
  state: State;
  commands: (Command | (Question & { id: string }))[];
  replies: Reply[];
}

// biome-ignore format: Python reads this as JSON
export default {
  "state": {
    "picture": {
      "title": "Permutation importance",
      "summary": "R² 0.900 on 100 rows",
      "rows": [{
        "name": "noise", "label": "noise", "slot": 0, "apart": null, "tip": { "title": "noise" },
        "bars": [{
          "lane": 0, "value": -0.1, "low": -0.3, "high": null, "negative": true,
          "color": "#dd6118", "opacity": 0.4, "text": "−0.100", "note": "within noise"
        }],
        "weight": { "share": 1, "shade": 1, "text": "0.5000", "spread": "", "shift": "" }
      }],
      "params": {
        "domain": [-0.3, 0.1], "neutral": 0, "rowCount": 1, "laneCount": 1, "valueChars": 6,
        "noteChars": 0, "weightChars": 6, "spreadChars": 0,
        "axisTitle": "Drop in R² when shuffled", "weightTitle": "Model's own weights",
        "heading": ["Permutation importance"]
      },
      "rest": "4 more features",
      "notes": ["Lines: 95% interval."],
      "captions": ["Lines: 95% interval."]
    },
    "controls": {
      "status": "paused", "text": "Paused", "fraction": 0.5, "error": "", "change": "",
      "actions": ["pause", "resume", "more", "exact", "undo", "regroup", "examples"],
      "call": "permview.explain(model, X, y)"
    },
    "choices": {
      "metric": "r2", "metrics": [["r2", "R²"]], "query": "", "top": 20,
      "sort": "importance", "sorts": ["importance", "weight", "disagreement"]
    },
    "findings": [{ "message": "The legs are correlated.", "regroup": ["left_leg", "right_leg"] }],
    "trace": {
      "feature": "noise", "caption": "1 round", "points": [{ "round": 1, "value": -0.1, "mean": -0.1 }]
    },
    "still": "permview-0",
    "poll": false
  },
  "commands": [
    { "type": "more" },
    { "type": "pause" },
    { "type": "resume" },
    { "type": "poll" },
    { "type": "view", "change": { "metric": "r2", "query": "i", "sort": "weight", "top": 2, "fold": false } },
    { "type": "regroup", "features": ["left_leg", "right_leg"] },
    { "type": "exact" },
    { "type": "undo" },
    { "type": "drawn", "svg": "<svg/>" },
    { "type": "csv", "id": "1" },
    { "type": "examples", "id": "2", "feature": "noise" }
  ],
  "replies": [
    { "id": "1", "csv": "feature\r\nnoise\r\n" },
    { "id": "2", "tables": [{ "caption": "Rows", "head": ["Row"], "body": [["7"]] }] },
    { "id": "3", "error": "ValueError: The model was released." }
  ]
} satisfies Fixture;
