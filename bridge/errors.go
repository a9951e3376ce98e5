package bridge

import (
	"fmt"
	"strings"

	"amux/gitops/refusal"
	"amux/skills"
)

// Refusals and warnings are written in English, for models as well as people.
// In Chinese, a headline says what each kind means, and the details follow it.

var chineseRefusals = map[refusal.Code]string{
	refusal.InvalidRequest:       "请求有误",
	refusal.NotAuthorized:        "没有权限，请联系所有者",
	refusal.NotFound:             "未找到",
	refusal.LibraryInvalid:       "专家库的 main 分支未通过校验",
	refusal.OverBudget:           "今天的 token 额度已用完，次日零点恢复",
	refusal.Failed:               "操作失败",
	refusal.AlreadyExists:        "已经存在，请换一个名字",
	refusal.RevisionConflict:     "专家库已有新版本，请重新预览",
	refusal.BadPatch:             "补丁无法应用",
	refusal.ForbiddenPath:        "不允许修改该路径",
	refusal.BinaryPatch:          "补丁不能修改二进制文件",
	refusal.TooLarge:             "超出大小限制",
	refusal.NoChange:             "没有任何改动",
	refusal.ContractViolation:    "未通过校验，请按下列说明修改",
	refusal.SecretFound:          "含有密钥，未做任何改动",
	refusal.ReceiptMismatch:      "结果与预览不一致，请重新预览",
	refusal.NotShown:             "没有对应的待处理预览",
	refusal.ConfirmationRequired: "请看过最新的预览后再确认",
	refusal.TestPlanUnconfirmed:  "测试计划尚未确认",
	refusal.Incompatible:         "改动会破坏已有的设置、引用或标签",
	refusal.MergeConflict:        "双方修改了同一处，无法自动合并",
	refusal.UnrelatedHistories:   "专家库与远程仓库没有共同的历史",
	refusal.RemoteRewritten:      "远程分支的历史已被改写",
	refusal.PushRefused:          "未能推送到远程仓库",
	refusal.NoAgent:              "还没有可用的模型",
	refusal.WorkerOffline:        "Worker 暂时不可用",
	refusal.NoSandbox:            "无法使用沙箱，因此没有运行",
	refusal.WorkerLost:           "与 Worker 的连接已断开，结果未知",
	refusal.AgentFailed:          "Agent 出错",
}

var chineseWarnings = map[skills.WarningCode]string{
	"large_deletion":         "删除了大量内容",
	"permission_widened":     "权限被扩大",
	"access_widened":         "将获得脚本、密钥或 MCP 服务器",
	"already_delivered":      "已分发给团队，分支历史中仍会保留",
	"needs":                  "缺少运行所需的条件",
	"shared_skill":           "其他专家也在使用这个 Skill",
	"script_changed":         "脚本有改动",
	"invisible_characters":   "含有不可见字符",
	"possible_secret":        "拉取的内容含有密钥，请尽快吊销",
	"patch_repaired":         "补丁经过自动修复",
	"front_matter_recovered": "front matter 不是合法的 YAML",
	"name_mismatch":          "名称与目录名不一致",
	"long_description":       "描述过长",
	"detaches":               "专家将不再跟随来源",
	"origin_set":             "拉取的提交会为专家指定来源",
	"source_set":             "拉取的提交带来了新的上游来源",
	"tests_kept":             "保留了专家库自己的测试",
	"origin_ignored":         "拉取的提交所指定的来源无法使用",
	"name_reused":            "这个名字曾属于一位已停用的专家",
	"delegate_retired":       "已停用的受托专家未予恢复",
	"left_out":               "来源中有内容未被采用",
	"renamed":                "名称已被改写",
	"tools_dropped":          "专家为只读，其余工具已去除",
	"model_dropped":          "指定的模型未配置，已忽略",
	"key_dropped":            "会运行程序的配置已去除",
	"skill_missing":          "缺少所列的 Skill",
	"skill_kept":             "保留了专家库中同名的 Skill",
	"bad_suite":              "测试文件无法读取",
	"unchecked_key":          "有些键看似检查项，但不会被检查",
	"result_not_kept":        "测试结果未能完整保存",
	"untested":               "此改动尚未跑完已保存的测试，可发送 /test",
	"regression":             "此改动使已保存的测试退步",
	"tests_weakened":         "此改动删除或修改了已保存的测试",
	"history_incomplete":     "用例缺少较早的对话",
	"delegate_dropped":       "所列的委派专家已去除",
	"nested_subagents":       "其中还包含子代理",
	"nested_skills":          "其中还包含其他 Skill",
	"dead_link":              "链接指向不存在的文件",
}

// Explain words an error in full: a refusal's message, then each of its findings.
func (l Language) Explain(err error) string {
	refused := refusal.From(err)
	var lines []string
	if headline, ok := chineseRefusals[refused.Code]; ok && l == Chinese {
		lines = append(lines, headline+"。")
	}
	lines = append(lines, refused.Message)
	for _, finding := range refused.Findings {
		lines = append(lines, "- "+finding.String())
	}
	for _, reason := range refused.Reasons {
		lines = append(lines, Reason(reason))
	}
	return strings.Join(lines, "\n")
}

// Reason words one thing that a change would break, as a line of a list.
func Reason(r refusal.Reason) string { return fmt.Sprintf("- %s: %s", r.Kind, r.Message) }

// Warning words a warning as one line.
func (l Language) Warning(w skills.Warning) string {
	detail := strings.Join(strings.Fields(w.Message), " ")
	if w.Path != "" {
		detail = w.Path + ": " + detail
	}
	if headline, ok := chineseWarnings[w.Code]; ok && l == Chinese {
		return fmt.Sprintf("注意：%s（%s）", headline, detail)
	}
	return fmt.Sprintf("Warning (%s): %s", w.Code, detail)
}
