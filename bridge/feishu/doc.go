// Package feishu runs amux as a bot in Feishu or Lark.
package feishu
