/**
 * English for the Chinese words that are common in tool descriptions. Models search in English, and Chinese is the
 * second language of MCP servers.
 */
const CHINESE = `
获取 get,查询 query,搜索 search,检索 search,查找 find,列出 list,列表 list,创建 create,新建 create,生成 generate,添加 add,
插入 insert,删除 delete,更新 update,修改 edit,编辑 edit,替换 replace,复制 copy,移动 move,保存 save,读取 read,写入 write,
上传 upload,下载 download,导出 export,导入 import,发送 send,发布 publish,转换 convert,翻译 translate,计算 calculate,
分析 analyze,统计 statistics,推荐 recommend,执行 execute,运行 run,打开 open,关闭 close,登录 login,验证 validate,
识别 recognize,提取 extract,合并 merge,比较 compare,总结 summary,摘要 summary,订阅 subscribe,取消 cancel,预订 book,
文件 file,文件夹 folder,目录 directory,路径 path,文档 document,表格 table,幻灯片 slide,演示 presentation,模板 template,
图片 image,图像 image,照片 photo,截图 screenshot,图表 chart,视频 video,音频 audio,语音 speech,音乐 music,文本 text,
网页 webpage,网站 website,链接 link,浏览器 browser,内容 content,标题 title,详情 detail,详细 detail,信息 information,
数据 data,数据库 database,代码 code,组件 component,示例 example,日志 log,版本 version,仓库 repository,
配置 configuration,服务器 server,用户 user,账号 account,消息 message,邮件 email,短信 sms,通知 notification,评论 comment,
联系人 contact,任务 task,项目 project,会议 meeting,日程 schedule,笔记 note,报告 report,计划 plan,知识 knowledge,
问答 question answer,新闻 news,文章 article,论文 paper,话题 topic,热门 popular trending,排行 ranking,趋势 trend,
最新 latest,实时 realtime,当前 current,历史 history,今天 today,日期 date,时间 time,时区 timezone,日历 calendar,
天气 weather,预报 forecast,温度 temperature,地图 map,地址 address,位置 location,坐标 coordinates,城市 city,附近 nearby,
距离 distance,路线 route,导航 navigation,火车 train,车站 station,车票 ticket,出发 departure,到达 arrival,航班 flight,
机票 flight ticket,酒店 hotel,公交 bus,地铁 subway,驾车 driving,步行 walking,旅游 travel,股票 stock,基金 fund,
行情 market quote,市场 market,价格 price,汇率 exchange rate,金融 finance,经济 economy,商业 business,公司 company,
企业 enterprise,交易 trade,支付 payment,订单 order,发票 invoice,快递 delivery,商品 product,产品 product,购物 shopping,
指南 guide,餐厅 restaurant,健康 health,医疗 medical,游戏 game,电影 movie,图书 book,书籍 book,小说 novel,科技 technology,
技术 technology,软件 software,开发 development,人工智能 ai,设计 design,体育 sports,教育 education,法律 law,分类 category,
标签 tag,名称 name,关键词 keyword,关键字 keyword,中文 chinese,英文 english,微信 wechat,微博 weibo,抖音 douyin tiktok,
腾讯 tencent,百度 baidu,淘宝 taobao,飞书 feishu lark,钉钉 dingtalk`;

const LONGEST_ENTRY = 4;
let glossary: Map<string, string[]> | undefined;

/** The English for every known word in a run of Chinese. */
export function englishFor(run: string): string[] {
  glossary ??= new Map(
    CHINESE.split(",").map((entry) => {
      const [chinese = "", ...english] = entry.trim().split(" ");
      return [chinese, english];
    }),
  );
  const found: string[] = [];
  for (let start = 0; start < run.length; start++) {
    for (let end = start + 2; end <= Math.min(run.length, start + LONGEST_ENTRY); end++) {
      found.push(...(glossary.get(run.slice(start, end)) ?? []));
    }
  }
  return found;
}
