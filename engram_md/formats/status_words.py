"""Lists the words of a decision's status, in the languages of the widely used templates.

Each is a pattern for lower-case text, in which `@` stands for a reference to another record.
"""

PROPOSED = r"""proposed|proposal|draft|pending|open|wip|rfc|provisional|deferred|postponed|on hold
    |(?:in|under) (?:review|discussion|consideration)|discussion|review|idea|new
    |not (?:yet )?(?:accepted|decided)|undecided|awaiting|under evaluation
    |vorgeschlagen|vorschlag|entwurf|offen|proposée?|brouillon|propuest[oa]|borrador|propost[oa]
    |rascunho|bozza|voorgesteld|föreslagen|(?:za)?proponowan[aey]|önerildi|taslak|предложен[оа]?
    |черновик|запропоновано|đề xuất|提案|提议|提議|草案|草稿|下書き|ドラフト|検討中|保留|제안|초안
    |검토"""
IN_FORCE = r"""accepted|approved|adopted|agreed|decided|active|current|final|stable|implemented
    |implementable|implementing|in (?:progress|force|effect|use)|done|completed?|amended|revised
    |updated|extended|ratified|published|committed|confirmed|shipped|released|experimental|trial
    |akzeptiert|angenommen|beschlossen|entschieden|genehmigt|umgesetzt|aktiv|acceptée?
    |approuvée?|adoptée?|validée?|aceptad[oa]|aprobad[oa]|vigente|aceit[oa]|aprovad[oa]
    |implementad[oa]|accettat[oa]|approvat[oa]|geaccepteerd|aanvaard|accepterad|godkänd
    |(?:za)?akceptowan[aey]|przyjęt[aey]|kabul(?: edildi)?|onaylandı|принят[оа]?|утвержден[оа]?
    |одобрен[оа]?|реализован[оа]?|прийнято|chấp nhận|承認|採用|採択|受理|受け入れ|決定|確定|有効
    |実装|接受|采纳|採納|批准|通过|通過|实施|승인|채택|수락|확정"""
DECLINED = r"""rejected|declined|withdrawn|abandoned|cancell?ed|dropped|discarded|not adopted
    |abgelehnt|verworfen|zurückgezogen|rejetée?|refusée?|retirée?|abandonnée?|rechazad[oa]
    |retirad[oa]|descartad[oa]|rejeitad[oa]|rifiutat[oa]|respint[oa]|ritirat[oa]|afgewezen
    |ingetrokken|avvisad|odrzucon[aey]|reddedildi|отклонен[оа]?|отозван[оа]?|відхилено|từ chối
    |却下|棄却|否決|不採用|取り下げ|撤回|拒绝|拒絕|否决|驳回|거부|거절|기각|반려|철회"""
ENDED = r"""deprecated|obsoleted?|retired|retracted|revoked|reverted|reversed|outdated|expired
    |discontinued
    |no longer (?:valid|applies|applicable|in force|relevant)|veraltet|überholt|obsolet|dépréciée?
    |obsolète|caduque|obsolet[oa]|deprecad[oa]|depreciad[oa]|en desuso|descontinuad[oa]
    |deprecat[oa]|verouderd|vervallen|föråldrad|przestarzał[aey]|wycofan[aey]|kullanımdan kaldırıldı
    |устарел[оа]?|устаревш(?:ее|ий)|отменен[оа]?|застаріло|非推奨|廃止|廃棄|破棄|废弃|弃用|废止|过时
    |廢棄|棄用|폐기|폐지|사용 ?중단"""
SUPERSEDED = r"""super[sc]ee?ded|replaced|obsoleted(?= by)|(?:ersetzt|abgelöst)(?! @)
    |durch @ (?:ersetzt|abgelöst)|remplacée?|reemplazad[oa]|sustituid[oa]|superad[oa]|substituíd[oa]
    |substituid[oa]|sostituit[oa]|superat[oa]|vervangen|ersatt|zastąpion[aey]|заменен[оа]?
    |замінено|(?:被|由) ?@? ?所?(?:取代|替代|替换|替換)|(?:取代|替代)(?! ?[:：]? ?@)
    |(?:@ ?(?:により|によって|に|で) ?)?(?:置き?換え?|差し替え)(?! ?[:：]? ?@)
    |(?:@ ?(?:으로|로|에 의해) ?)?대체(?! ?[:：]? ?@)"""
SUPERSEDES = r"""super[sc]edes|replaces|obsoletes|ersetzt(?= @)|remplace|reemplaza|sustituye
    |substitui|sostituisce|vervangt|ersätter|zastępuje|заменяет|замінює
    |@ ?を ?(?:置き?換え?る?|置換する)|@ ?[을를] ?대체"""

PREFIX = r"已经?|已經"
ENDING = r"済み?|中|されました|された|られました|られた|します|됨|되었음|되었습니다|함"
AND = r"and|und|et|y|e|и"
FILLER = rf"""(?:this|the)(?: (?:decision|adr|record|proposal|rfc))?|it|is|was|has been|but|also
    |status|now|later|then|since|subsequently|fully|entirely|completely|in (?:full|favou?r of)|as of
    |by|on|in|at|with|see|amends|clarifies|durch|von|am|seit|par|le?|depuis|por|pel[oa]|el|em|en
    |desde|da|dall|il|door|av|przez|на|в|с|от|решением|{AND}"""
"""These only join a status to a date or a reference, so they are no further words."""
